#!/bin/sh
# usage: hook.sh POINT
# Every test, set-up, teardown and load of a conformance project calls this, and obeys its exit code:
# 0 to go on, 1 to fail, 2 to kill its own process, 3 to cause an error outside any test.
point=$1
log_event() { echo "$*" >>"$HOOK_LOG"; }
wait_for_scenario_end() { while [ -e "$HOOK_LOG" ]; do sleep 1; done; }
inject_fault() { log_event "fault $point"; exit "$1"; }

previous_event=$(grep -v '\.load$' "$HOOK_LOG" | tail -n 1)
log_event "start $point"
if [ "$point" = "${HOOK_BLOCKED_TEST:-}" ]; then
    log_event "blocked $point"
    wait_for_scenario_end
fi
case "$HOOK_FAULT $point" in
"Test second" | "Setup beta.setup" | "Teardown beta.teardown" | "Load beta.load") inject_fault 1 ;;
"Crash second") inject_fault 2 ;;
"StrayError second") inject_fault 3 ;;
"Hang second") log_event "hung $point" && wait_for_scenario_end ;;
"Flaky second") mkdir "$HOOK_LOG.flaked" 2>/dev/null && inject_fault 1 ;;
"OrderDependency second") [ "$previous_event" = "end first" ] || exit 1 ;;
esac
log_event "end $point"
