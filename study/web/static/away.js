// Time away is time in which no tab of this trial is in view, or the device is asleep.
// Tabs tell each other, and only one of them counts it.

const SWITCHING_SECONDS = 1;
const SHORTEST_SLEEP_SECONDS = 5;
const CHECK_EVERY_MS = 500;

/** Calls `report(since, until)` for each absence. Returns a function that ends an absence which is going on. */
export function watchAway(seconds, report) {
  const channel = openChannel();
  let since;
  let awake; // The date and the trial's time at which this tab last ran while in view.

  /** A device can sleep without telling the page, which then only finds that it has not run for a while. */
  function checkSleep() {
    if (awake && Date.now() - awake.date > 1000 * SHORTEST_SLEEP_SECONDS) report(awake.seconds, seconds());
    awake = document.hidden ? undefined : { date: Date.now(), seconds: seconds() };
  }

  function end(until = seconds(), shortest = 0) {
    checkSleep();
    if (since !== undefined && until - since > shortest) report(since, until);
    since = undefined;
  }

  function checkVisibility() {
    checkSleep();
    if (document.hidden) since ??= seconds();
    else end();
    channel?.postMessage({ inView: !document.hidden, at: seconds() });
  }

  channel?.addEventListener("message", ({ data }) => {
    if (data.inView) end(data.at, SWITCHING_SECONDS);
    else if (data.closed || !document.hidden) checkVisibility();
  });
  document.addEventListener("visibilitychange", checkVisibility);
  addEventListener("pagehide", () => {
    end(seconds(), SWITCHING_SECONDS);
    channel?.postMessage({ closed: true });
  });
  setInterval(checkSleep, CHECK_EVERY_MS);
  checkVisibility();
  return end;
}

function openChannel() {
  try {
    return new BroadcastChannel(`crowdtrial ${location.pathname}`);
  } catch {
    // Some browsers block it along with storage. Each tab then knows only of itself.
  }
}
