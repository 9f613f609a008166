// The address says what is shown: the report, #unit=KEN for a profile, or #unit=KEN&with=UGA for two.
const reportTitle = document.title;
let showOnMap, cameFrom;

const profileFinder = () => finder(`Find ${/^[aeio]/i.test(facts.one) ? "an" : "a"} ${facts.one}`, address);

function unitNamed(label) {
  if (label === null) return;
  const row = data.labels.indexOf(label);
  return row >= 0 ? row : find(label).find((unit) => directory[unit].names.includes(folded(label)));
}

function route() {
  const asked = new URLSearchParams(location.hash.slice(1));
  const [unit, other, mapped] = ["unit", "with", "map"].map((key) => unitNamed(asked.get(key)));
  const [report, profile] = [byId("report"), byId("profile")];
  const wasOpen = !profile.hidden;
  if (asked.has("unit") && !wasOpen) cameFrom = { top: scrollY, focus: document.activeElement, hash: cameFrom?.hash };
  [report.hidden, profile.hidden] = [asked.has("unit"), !asked.has("unit")];
  document.title = unit === undefined ? reportTitle : `${data.names[unit]}: ${reportTitle}`;
  if (asked.has("unit")) {
    if (unit === undefined) showUnknown(asked.get("unit"));
    else showProfile(unit, other === unit ? undefined : other);
    scrollTo(0, 0);
    profile.querySelector("h2").focus({ preventScroll: true });
    return;
  }
  if (mapped !== undefined && showOnMap) {
    byId("map").scrollIntoView();
    showOnMap(mapped);
  } else if (wasOpen && location.hash === cameFrom.hash) {
    scrollTo(0, cameFrom.top);
    cameFrom.focus?.focus({ preventScroll: true });
  } else if (wasOpen) byId(location.hash.slice(1))?.scrollIntoView();
  cameFrom = { hash: location.hash };
}

function showUnknown(label) {
  byId("profile-tools").replaceChildren(tag("a", { href: "#ranking" }, "The whole ranking"), profileFinder());
  byId("profile-body").replaceChildren(tag("h2", { tabindex: -1 }, `“${label}” is not in this ranking`), tag("p", {}, whyUnranked(label).join(" ")));
}

async function start() {
  await load();
  document.body.classList.add("scripted");
  byId("find").replaceChildren(profileFinder());
  startRanking();
  startTrend();
  showOnMap = startMap();
  for (const figure of document.querySelectorAll(".whole figure")) figure.onclick = () => figure.classList.toggle("enlarged");
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented && !byId("profile").hidden) location.hash = cameFrom.hash ?? "#ranking";
  });
  route();
  if (!byId("report").hidden) byId(location.hash.slice(1))?.scrollIntoView(); // which the map and the table have moved
}

const started = start();
