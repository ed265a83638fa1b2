// Time away is time in which no tab of this trial is in view. Tabs tell each other, and only one of them counts it.

const SWITCHING_SECONDS = 1;

/** Calls `report(since, until)` for each absence. Returns a function that ends an absence which is going on. */
export function watchAway(seconds, report) {
  const channel = openChannel();
  let since;

  function end(until = seconds(), shortest = 0) {
    if (since !== undefined && until - since > shortest) report(since, until);
    since = undefined;
  }

  function checkVisibility() {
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
