# The parts of tool.md that follow the settings, and the arguments' schema, which must stay flat:
# clients break on $ref, anyOf and null defaults. Limits are in words, since the server clamps to them.
steer:
  fast: >-
    A query with no `mode` runs fast. Answer from the passages. If they fall short, repeat with max_chars=12000,
    or role_filter="tool" for output and files; if one breaks off, read on in guided mode. Use summary for a recap.
  summary: >-
    A query with no `mode` runs summary, which the user chose as their default: leave `mode` out and answer
    from the recaps. Name another mode only when they ask for exact wording or a bare list of matches.
recaps:
  llm: Calls an LLM, so it takes seconds.
  extract: No LLM is set up, so each recap is a verbatim extract.
arguments:
  query:
    type: string
    description: What to look for, in the words likely used at the time. Leave out to browse or to read a session.
  also:
    type: array
    items: {type: string}
    description: 'Up to 4 other wordings of query; give two. For "slow startup": ["cold start latency", "lazy import profiling"].'
  mode:
    type: string
    enum: [fast, guided, summary, browse, timeline]
    description: "If left out: guided with anchors or session_id, browse with no query, else {default_mode}."
  limit:
    type: integer
    description: "Conversations to return: default 3, at most 10. Browse: default 10, at most 50. Timeline: 20 events."
  sort:
    type: string
    enum: [relevance, newest, oldest]
    description: Default relevance. newest for "where did we leave it", oldest for "how did it start".
  role_filter:
    type: string
    description: Comma-separated roles. Usually leave it out. "user" searches only their own words; with "tool", guided shows commands and output.
  anchors:
    type: array
    description: Up to 10 places to read in one call, from earlier results.
    items:
      type: object
      properties:
        session_id: {type: string}
        around_message_id: {type: integer, description: A result's match_message_id.}
      required: [session_id]
  session_id:
    type: string
    description: One session to read, search within or recap. A unique prefix works.
  around_message_id:
    type: integer
    description: "The message to read around: a match_message_id, a citation, or a passage's or message's id."
  view:
    type: string
    enum: [turns, brief]
    description: "Of one conversation. turns: only prompts and closing answers. brief: a hand-off."
  window:
    type: integer
    description: "Messages each side of an anchor: default 5, 0 to 20."
  after:
    type: string
    description: 'From this time on: an ISO date or time, "7d" or "yesterday".'
  before:
    type: string
    description: Earlier than this time, so not on that day; same forms as after.
  project:
    type: string
    description: Only this folder or repository, by name or path; "." is the current one.
  branch:
    type: string
    description: Only this git branch.
  profile:
    type: string
    description: Only this agent profile.
  source:
    type: string
    description: Only this agent or platform, such as claude-code, codex, hermes, telegram or cron.
  file:
    type: string
    description: Only sessions whose tools touched this file, by name or path.
  offset:
    type: integer
    description: A reply's next_offset, for the next page of results, of a session or of one long message.
  max_chars:
    type: integer
    description: "Reply budget: default 6000 for fast, 8000 or more for lists, else 24000; at most 130000."
