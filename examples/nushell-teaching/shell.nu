# An MCP server on standard input and output, whose tools run Nushell in the working directory.
# Its descriptions teach nothing, so that an arm's can.

const limit = 2min

const tools = [
  {
    name: run
    description: "Runs a shell command in the working directory."
    inputSchema: {
      type: object
      properties: {command: {type: string}, run_in_background: {type: boolean}}
      required: [command]
    }
  }
  {
    name: job_output
    description: "Returns the output of a job."
    inputSchema: {type: object, properties: {job: {type: string}}, required: [job]}
  }
]

# Every result ends with its exit code, so that success is never a guess.
def reply [ran: record] {
  let parts = [
    ($ran.stdout? | default "")
    ($ran.stderr? | default "")
    $"[exit code: ($ran.exit_code)]"
  ]
  let text = $parts | each { into binary | decode utf-8 | str trim --right } | where $it != "" | str join "\n"
  {content: [{type: text, text: $text}], isError: ($ran.exit_code != 0)}
}

# Each command has a process of its own, with nothing on its standard input.
def start [command: string] {
  job spawn {
    let ran = try {
      "" | ^$nu.current-exe --no-config-file --commands $command | complete
    } catch {|e| {stderr: $e.msg, exit_code: 126} }
    $ran | job send 0 --tag (job id)
  }
}

def finish [job: int] {
  try {
    job recv --tag $job --timeout $limit
  } catch {
    try { job kill $job }
    {stderr: $"Stopped after ($limit).", exit_code: 124}
  }
}

# Returns the result of a call, and the background jobs: their results by id, or null while they run.
def call [params: record, jobs: record] {
  let args = $params.arguments? | default {}
  if $params.name == run and ($args.command? | describe) == string {
    let job = start $args.command
    if $args.run_in_background? != true {
      return {ran: (finish $job), jobs: $jobs}
    }
    return {ran: {stdout: $"Started job ($job).", exit_code: 0}, jobs: ($jobs | insert $"($job)" null)}
  }
  let id = $"($args.job?)"
  if $params.name == job_output and $id in $jobs {
    let ran = $jobs | get $id | default { finish ($id | into int) }
    return {ran: $ran, jobs: ($jobs | update $id $ran)}
  }
  {ran: {stderr: "run needs a command, and job_output the number of a background job.", exit_code: 2}, jobs: $jobs}
}

def main [] {
  mut jobs = {}
  for line in (^cat | lines) {
    let request = try { $line | from json --strict }
    if ($request | describe) !~ '^record' or $request.id? == null or $request.method? == null {
      continue
    }
    let answer = match $request.method {
      "initialize" => {
        result: {protocolVersion: "2025-06-18", capabilities: {tools: {}}, serverInfo: {name: nu, version: "1.0.0"}}
      }
      "ping" => {result: {}}
      "tools/list" => {result: {tools: $tools}}
      "tools/call" => {
        let known = $jobs
        let called = try { call $request.params $known } catch {|e| {ran: {stderr: $e.msg, exit_code: 2}, jobs: $known} }
        $jobs = $called.jobs
        {result: (reply $called.ran)}
      }
      _ => {error: {code: -32601, message: "method not found"}}
    }
    print ({jsonrpc: "2.0", id: $request.id} | merge $answer | to json --raw)
  }
  for job in (job list) {
    try { job kill $job.id }
  }
}
