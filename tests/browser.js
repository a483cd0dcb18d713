// The pages in a real Chromium, on the sample tree in a scratch home folder. `.ci/browser` runs this.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const readline = require("node:readline");
const { after, before, test } = require("node:test");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

const QUESTION = "why did we reject websockets for live positions";
const FLAGS = "gpu quic background-networking component-update sync".split(" ").map((it) => `--disable-${it}`);
const home = fs.mkdtempSync(`${os.tmpdir()}/whydex-browser-`);
const env = { PATH: process.env.PATH, HOME: home, CLAUDE_CONFIG_DIR: `${home}/.claude`, CODEX_HOME: `${home}/.codex`, TZ: "UTC" };
const whydex = (...words) => execFileSync(process.env.WHYDEX, words, { env, cwd: home, encoding: "utf8" });
const children = [];
// It stands for any other site, and for another user's server on this machine.
const elsewhere = { calls: [], html: "" };
let browser, page, start;

async function listening(words, stream) {
  const child = spawn(process.env.WHYDEX, words, { env, cwd: home });
  children.push(child);
  return new Promise((resolve, reject) => {
    child.on("exit", () => reject(new Error(`${words} has ended`)));
    readline.createInterface(child[stream]).on("line", (line) => line.includes("http://") && resolve(line.match(/http:\S+/)[0]));
  });
}

async function ask(words) {
  await page.goto(start);
  await page.locator("[type=search]:focus").waitFor();
  await page.keyboard.type(words);
  await Promise.all([page.waitForURL(/q=/), page.keyboard.press("Enter")]);
}

async function follow(locator) {
  await Promise.all([page.waitForEvent("load"), locator.first().click()]);
}

const link = (name) => page.getByRole("link", { name });
const button = (name) => page.getByRole("button", { name });
const shown = () => page.locator("main").innerText();

/** In light on a desk and in dark on a phone, axe finds nothing serious and nothing sticks out. */
async function assertUsable() {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["dark", 360], ["light", 1280]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 500 });
    const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter((it) => ["serious", "critical"].includes(it.impact));
    assert.deepEqual(serious.map((it) => `${it.id}: ${it.nodes[0].html}`), [], page.url());
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), page.url());
  }
}

before(async () => {
  const server = http.createServer((request, response) => {
    elsewhere.calls.push(request.headers);
    response.writeHead(200, { "content-type": "text/html" }).end(elsewhere.html);
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  elsewhere.url = `http://127.0.0.1:${server.address().port}`;
  fs.cpSync(`${__dirname}/../sample`, env.CLAUDE_CONFIG_DIR, { recursive: true });
  const markup = `<script>window.ran = 1</script> <img src="${elsewhere.url}" onerror="window.ran = 1">`;
  fs.writeFileSync(
    `${env.CLAUDE_CONFIG_DIR}/projects/-home-dev-checkout/memory/markup.md`,
    `---\nname: markup\ndescription: 'zebra ${markup}'\n---\n${markup}\n\n<iframe src="${elsewhere.url}"></iframe>\n\n` +
      `<meta http-equiv="refresh" content="0;url=${elsewhere.url}"><style>body { display: none }</style>\n\n` +
      `[press](javascript:window.ran=1) ![picture](${elsewhere.url}/a.png)\n\n- [x] done\n\n` +
      `| wide | table |\n|--:|:-:|\n| ${"x".repeat(200)} | b |\n\n\`\`\`html\n${markup} <!-- a comment -->\n\`\`\`\n`,
  );
  whydex("archive", "enable", "--yes");
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: [...FLAGS, "--no-first-run"] });
  const context = await browser.newContext({ permissions: ["clipboard-read", "clipboard-write"] });
  page = await context.newPage();
  // This is how `whydex web` opens a browser.
  const entrance = await listening(["web", "--no-open"], "stdout");
  fs.writeFileSync(`${home}/open.html`, `<!doctype html><meta http-equiv=refresh content='0;url=${entrance}'>`);
  await page.goto(`file://${home}/open.html`, { waitUntil: "commit" });
  await page.getByRole("searchbox").waitFor();
  start = page.url();
});

after(async () => {
  await browser?.close();
  await Promise.all(children.map((child) => child.kill() && once(child, "exit")));
  fs.rmSync(home, { recursive: true });
});

test("a question is answered, its session opens at the hit, and Back returns", async () => {
  await page.goto(start);
  await assertUsable();
  await ask(QUESTION);
  const answered = await shown();
  assert.match(answered, /proxies/);
  await assertUsable();
  await follow(page.locator('main a[href*="/sessions/"]'));
  const hit = page.locator(".turn.asked");
  assert.ok(Math.abs((await hit.boundingBox()).y) < 50);
  assert.match(await hit.locator("mark").allInnerTexts().then(String), /WebSockets/);
  await assertUsable();
  await button("Copy the command").click();
  await button("Copied").waitFor();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /claude --resume 7c1e52d4/);
  await page.goBack();
  assert.equal(await shown(), answered);
});

test("a note full of markup runs nothing and loads nothing", async () => {
  const complaints = [];
  page.on("console", (message) => complaints.push(message.text()));
  await ask("zebra");
  await follow(link("markup"));
  await page.getByText("press").click();
  assert.match(await shown(), /<script>window.ran = 1<\/script>/);
  assert.deepEqual([await page.evaluate(() => window.ran), elsewhere.calls, complaints], [undefined, [], []]);
  await assertUsable();
  await follow(link("checkout"));
  await assertUsable();
  await follow(link("Projects"));
  await assertUsable();
});

test("the timeline is filtered", async () => {
  await page.goto(`${start}timeline`);
  const sessions = page.locator(".sessions li");
  assert.equal(await sessions.count(), 2);
  await assertUsable();
  await page.getByLabel("Project").selectOption({ label: "dispatch" });
  await page.getByLabel("To", { exact: true }).fill("2026-10-06");
  await follow(button("Filter"));
  assert.equal(await sessions.count(), 1);
  await page.goBack();
  assert.equal(await sessions.count(), 2);
  await page.getByRole("heading", { name: "Timeline" }).click();
  await page.keyboard.press("/");
  await page.locator("#q:focus").waitFor();
});

test("a turn is forgotten after a confirmation", async () => {
  const turns = () => whydex("list", "--source", "conversation", "--json").trim().split("\n").length;
  const earlier = turns();
  await page.goto(`${start}timeline`);
  await follow(page.locator(".sessions a"));
  await follow(link("Forget turn 1"));
  await assertUsable();
  assert.equal(turns(), earlier);
  await follow(button("Forget for good"));
  assert.match(await shown(), /The turn is forgotten/);
  assert.equal(turns(), earlier - 1);
});

test("another port is not sent the cookie, and a bookmark needs no secret", async () => {
  await page.goto(elsewhere.url);
  assert.deepEqual(elsewhere.calls.filter((it) => it.cookie), []);
  await page.goto(new URL("/projects", start).href, { waitUntil: "commit" });
  await page.getByRole("heading", { name: "Projects" }).waitFor();
  await follow(button("Sign out"));
  await page.waitForURL(start);
  assert.match(await shown(), /You are not signed in/);
});

test("a user of a server signs in, follows a link from another site, and signs out", async () => {
  const token = whydex("serve", "token", "add", "owner").trim();
  const url = await listening(["serve", "--listen", "127.0.0.1:0"], "stderr");
  await page.goto(`${url}/timeline`);
  await assertUsable();
  await page.getByLabel("Token").fill(token);
  await follow(button("Sign in"));
  assert.equal(await page.title(), "Timeline · whydex");
  elsewhere.html = `<a href="${url}/projects">Read this</a>`;
  await page.goto(elsewhere.url.replace("127.0.0.1", "localhost"));
  await follow(link("Read this"));
  assert.equal(await page.title(), "Projects · whydex");
  await follow(button("Sign out"));
  await page.goto(`${url}/projects`);
  assert.equal(await page.title(), "Sign in · whydex");
});
