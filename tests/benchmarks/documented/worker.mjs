// The worker that Leadline replaces, written from its documentation. Where that is silent, the faster
// choice is made: keep-alive, prepared statements, and a claim as soon as a slot is free.
// It talks to Postgres directly; the original sends each statement through Supabase's HTTP API.
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import axios from "axios";
import PQueue from "p-queue";
import pg from "pg";

const { DATABASE_URL, EXTERNAL_API_URL, SCRAPER_API_KEY } = process.env;
const MAX_CONCURRENCY = Number(process.env.MAX_CONCURRENCY ?? 100);
const UNIQUE_VIOLATION = "23505";
const ZIP_PATTERNS = [/\b\d{5}(?:-\d{4})?\b/, /\b[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b/i, /\b[A-Z]\d[A-Z] ?\d[A-Z]\d\b/i];
const SQL = {
  clients: "SELECT client_tag, zip_codes FROM client_details",
  queued: "SELECT count(*) FROM client_queries WHERE status = 'auto_queued'",
  fetch: "SELECT * FROM fetch_auto_queries($1)",
  existing: 'SELECT website FROM "google map scraped data v1" WHERE website = ANY ($1)',
  insert: `INSERT INTO client_query_results (client_query_id, client_tag, name, website, types, zip_code,
             phone_number, full_address, city, place_link, timezone, review_count, rating)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
  complete: "UPDATE client_queries SET status = 'auto_completed', api_status = 'auto_ok', length = $2 WHERE id = $1",
  fail: "UPDATE client_queries SET status = 'auto_error', api_status = $2 WHERE id = $1",
};

const pool = new pg.Pool({ connectionString: DATABASE_URL, max: 10 });
const run = async (name, ...values) => (await pool.query({ name, text: SQL[name], values })).rows;
const api = axios.create({
  headers: { "scraper-key": SCRAPER_API_KEY },
  timeout: 120_000,
  httpAgent: new http.Agent({ keepAlive: true }),
  maxRedirects: 0,
});
const queue = new PQueue({ concurrency: MAX_CONCURRENCY });
const stats = { processed: 0, errors: 0, active: 0, queuedInDb: 0 };
let zipCodes = new Map();
let refreshing = null;
let shuttingDown = false;

function refreshZipCodes() {
  refreshing ??= run("clients")
    .then((rows) => (zipCodes = new Map(rows.map((row) => [row.client_tag, new Set(row.zip_codes)]))))
    .finally(() => (refreshing = null));
  return refreshing;
}

function extractZipCode(parts) {
  for (const part of parts ?? []) {
    for (const pattern of ZIP_PATTERNS) {
      const match = pattern.exec(part);
      if (match) return match[0];
    }
  }
  return null;
}

async function search(row) {
  const { data: reply } = await api.get(EXTERNAL_API_URL, {
    params: {
      query: row.query, lat: row.latitude, lng: row.longitude, country: row.region,
      lang: "en", limit: 0, offset: 0, zoom: 12,
    },
  });
  if (reply.status !== "ok") throw new Error(`API status ${reply.status}`);
  if (!zipCodes.has(row.client_tag)) await refreshZipCodes();
  const allowed = zipCodes.get(row.client_tag);
  const results = reply.data
    .map((biz) => ({ biz, zip: extractZipCode(biz.full_address_array) }))
    .filter(({ biz, zip }) => zip && biz.website && allowed?.has(zip));
  const known = await run("existing", results.map(({ biz }) => biz.website));
  const existing = new Set(known.map(({ website }) => website));
  for (const { biz, zip } of results.filter(({ biz }) => !existing.has(biz.website))) {
    try {
      await run(
        "insert", row.id, row.client_tag, biz.name, biz.website, biz.types, zip, biz.phone_number,
        biz.full_address, biz.city, biz.place_link, biz.timezone, biz.review_count, biz.rating,
      );
    } catch (error) {
      if (error.code !== UNIQUE_VIOLATION) throw error;
    }
  }
  await run("complete", row.id, reply.data.length);
}

async function processJob(row) {
  const began = Date.now();
  stats.active++;
  try {
    await search(row);
    stats.processed++;
  } catch (error) {
    stats.errors++;
    const reason = error.response ? `API Error ${error.response.status}: ${error.message}` : error.message;
    await run("fail", row.id, error.code === "ECONNABORTED" ? "Timeout" : reason);
  }
  console.log(`[Worker] ClientQuery ${row.id} finished in ${Date.now() - began}ms (Active: ${stats.active--})`);
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (shuttingDown = true));

await refreshZipCodes();
stats.queuedInDb = Number((await run("queued"))[0].count);
console.log(`[Worker] ${zipCodes.size} client tags loaded, ${stats.queuedInDb} queries queued.`);

let backoff = 1000;
while (!shuttingDown) {
  const slots = MAX_CONCURRENCY - queue.pending;
  if (slots <= 0) {
    await new Promise((resolve) => queue.once("next", resolve));
    continue;
  }
  const rows = await run("fetch", slots);
  for (const row of rows) queue.add(() => processJob(row));
  if (rows.length) {
    backoff = 1000;
  } else {
    await sleep(backoff);
    backoff = Math.min(backoff * 2, 60_000);
  }
}
await queue.onIdle();
await pool.end();
console.log("Goodbye.");
