// node visit_site.mjs MODULES CHROMIUM URL WIDTH HEIGHT PHONE FOLDER [FLAG...]
// Saves start.png and dragged.png of a published page in FOLDER, and prints what the page did as JSON.
import { createRequire } from 'node:module';

const [modules, executablePath, url, width, height, phone, folder, ...args] = process.argv.slice(2);
const { chromium } = createRequire(`${modules}/`)('playwright-core');
const browser = await chromium.launch({ executablePath, args });
const viewport = { width: Number(width), height: Number(height) };
const isMobile = phone === 'phone';
const page = await browser.newPage({ viewport, screen: viewport, isMobile, hasTouch: isMobile });
const seen = { errors: [], requests: [] };
page.setDefaultTimeout(200_000);
page.on('console', (message) => message.type() === 'error' && seen.errors.push(message.text()));
page.on('pageerror', (error) => seen.errors.push(String(error)));
page.on('request', (request) => seen.requests.push(request.url()));

// The finer levels arrive after the first frame, so this waits until nothing loads and nothing changes.
async function save(name) {
  for (let last = null, requests = -1; ; await page.waitForTimeout(1500)) {
    const shot = await page.screenshot({ path: `${folder}/${name}.png` });
    if (last?.equals(shot) && requests === seen.requests.length) return;
    [last, requests] = [shot, seen.requests.length];
  }
}

await page.goto(url);
await page.waitForFunction(() => window.app);
seen.title = await page.title();
seen.header = await page.textContent('header');
await page.addStyleTag({ content: 'body * { visibility: hidden !important; transition: none !important } body canvas { visibility: visible !important }' });
await save('start');

const along = (step) => ({ x: viewport.width * (0.3 + 0.05 * step), y: viewport.height / 2 });
if (isMobile) {
  const screen = await page.context().newCDPSession(page);
  for (let step = 0; step <= 6; ++step)
    await screen.send('Input.dispatchTouchEvent', { type: step ? 'touchMove' : 'touchStart', touchPoints: [along(step)] });
  await screen.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [] });
} else {
  await page.mouse.move(along(0).x, along(0).y);
  await page.mouse.down();
  await page.mouse.move(along(6).x, along(6).y, { steps: 6 });
  await page.mouse.up();
}
await page.waitForTimeout(1500);
await page.screenshot({ path: `${folder}/dragged.png` });
await browser.close();
console.log(JSON.stringify(seen));
