
// The page of a run.

// summaryOfRun returns the function that draws the summary, and the sections that the header links to.
function summaryOfRun() {
  if (search) {
    return [ablationSummary, [
      ['files', 'Instructions'], units.some(u => u.verdict !== 'undelivered') && ['effects', 'Effects'], coverage.length > 0 && ['cases', 'Cases'],
      ruleCoverage.length > 0 && ['rule-graders', 'Rules'], data.patch && ['patch', 'Patch'],
    ]];
  }
  if (edit) return [certifySummary, [edits.length > 0 && ['changed', 'Changes'], checks.length > 0 && ['checks', 'Checks'], doc.trials > 0 && ['cost', 'Cost']]];
  return [runSummary, [['passes', 'Passes'], doc.comparisons.length > 0 && ['differences', 'Differences'], doc.arms.length > 0 && ['cost', 'Cost']]];
}

const [summaryView, places] = summaryOfRun();

start({
  name: doc.run,
  views: new Map([['', summaryView], ['unit', unitView], ['rule', ruleView], ['trials', trialsView], ['trial', trialView], ['compare', compareView]]),
  links: [places.map(place => place ? link('', {at: place[0]}, place[1]) : null), link('trials', {}, 'Trials')],
  banners: banners(),
});
