name: agent-run-debugger
version: 0.3.0
description: Explains failed, stalled and expensive agent runs, with evidence and without their secrets.
provides_tools:
  - rundebug_explain
  - rundebug_timeline
  - rundebug_replay
  - rundebug_import
  - rundebug_status
