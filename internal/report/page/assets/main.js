
// The page of a run.

const places = search
  ? [['files', 'Instructions'], units.some(u => u.verdict !== 'undelivered') && ['effects', 'Effects'], coverage.length > 0 && ['cases', 'Cases'],
    ruleCoverage.length > 0 && ['rule-graders', 'Rules'], doc.patch && ['patch', 'Patch']]
  : [['passes', 'Passes'], doc.comparisons.length > 0 && ['differences', 'Differences'], doc.arms.length > 0 && ['cost', 'Cost']];

start({
  name: doc.run,
  views: new Map([['', search ? ablationSummary : runSummary], ['unit', unitView], ['rule', ruleView], ['trials', trialsView], ['trial', trialView], ['compare', compareView]]),
  links: [places.map(place => place ? link('', {at: place[0]}, place[1]) : null), link('trials', {}, 'Trials')],
  banners: banners(),
});
