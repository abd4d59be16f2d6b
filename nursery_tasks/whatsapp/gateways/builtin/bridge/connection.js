// The one socket to WhatsApp: opening it, pairing, and what each way of closing means.

import { EventEmitter } from "node:events";
import { DEFAULT_CONNECTION_CONFIG, fetchLatestWaWebVersion, makeWASocket } from "baileys";
import { Login } from "./login.js";

/**
 * @typedef {import("baileys").WASocket} Socket
 * @typedef {import("baileys").WAVersion} Version
 * @typedef {object} Status
 * @property {"unpaired" | "pairing" | "connecting" | "open" | "stopped" | "logged_out" | "damaged" | "full"} state
 * @property {number} [code] Why the last socket closed.
 * @property {string} [qr]
 */

const WHATSAPP = "https://web.whatsapp.com";
const LOGGED_OUT = 401;
const STALE_VERSION = 405;
const RESTART = 515;
// Forbidden, multi-device mismatch, and replaced by another process: coming back makes each worse.
const FINAL = [403, 411, 440];
const FIRST_DELAY_MS = 1000;
const MAX_DELAY_MS = 120_000;
const STEADY_MS = 60_000;

/** The library's log holds keys and messages. */
const silent = { level: "silent", child: () => silent, trace() {}, debug() {}, info() {}, warn() {}, error() {} };

/** @extends {EventEmitter<{ status: [], socket: [Socket] }>} */
export class Connection extends EventEmitter {
  /** @type {Status} */
  status = { state: "unpaired" };
  /** @type {Socket | undefined} */
  socket;
  #login = new Login();
  #failures = 0;
  /** @type {Version | undefined} */
  #latest;
  #options;

  /**
   * @param {object} options
   * @param {string} options.origin
   * @param {Version} [options.version]
   * @param {() => boolean} options.full Whether messages must be left with WhatsApp for now.
   * @param {Partial<import("baileys").SocketConfig>} options.hooks
   */
  constructor(options) {
    super();
    this.#options = options;
    // The library's version look-up has a fixed address.
    const fetch = globalThis.fetch;
    globalThis.fetch = (url, init) => fetch(url === `${WHATSAPP}/sw.js` ? `${options.origin}/sw.js` : url, init);
  }

  /** Connects if there is a login. Without one, nothing touches the network. */
  resume() {
    if (this.#login.ended) this.#report({ state: this.#login.ended });
    else if (this.#login.linked) this.#begin();
  }

  /** On a person's request: begins pairing, or tries a stopped login again. */
  start() {
    if (["pairing", "connecting", "open", "full"].includes(this.status.state)) return;
    if (this.#login.ended || !this.#login.linked) this.#login = this.#login.replace();
    this.#begin();
  }

  #begin() {
    this.#failures = 0;
    this.#report({ state: "connecting" });
    void this.#connect();
  }

  async #connect() {
    if (this.#login.linked && this.#options.full()) {
      this.#report({ state: "full" });
      setTimeout(() => this.#connect(), FIRST_DELAY_MS);
      return;
    }
    const login = this.#login;
    const socket = makeWASocket({
      ...this.#options.hooks,
      auth: { creds: login.creds, keys: login.keys },
      version: await this.#version(),
      waWebSocketUrl: `${this.#options.origin.replace(/^http/, "ws")}/ws/chat`,
      logger: silent,
      markOnlineOnConnect: false,
      syncFullHistory: false,
    });
    let openedAt = Infinity;
    socket.ev.on("creds.update", () => login.save());
    socket.ev.on("connection.update", ({ connection, qr, isNewLogin, lastDisconnect }) => {
      if (qr) this.#report({ state: "pairing", qr });
      if (isNewLogin) this.#report({ state: "connecting" });
      if (connection === "open" && this.socket === socket) {
        openedAt = Date.now();
        this.#report({ state: "open" });
      }
      if (connection === "close") {
        if (Date.now() - openedAt > STEADY_MS) this.#failures = 0;
        this.socket = undefined;
        this.#closed(statusOf(lastDisconnect?.error) ?? 428);
      }
    });
    this.socket = socket;
    this.emit("socket", socket);
  }

  /** @param {number} code */
  #closed(code) {
    const first = this.#failures++ === 0;
    if (code === STALE_VERSION) this.#latest = undefined;
    if (!this.#login.linked && !(code === STALE_VERSION && first)) {
      this.#report({ state: "unpaired", code });
    } else if (code === LOGGED_OUT) {
      this.#login.markLoggedOut();
      this.#report({ state: "logged_out", code });
    } else if (FINAL.includes(code)) {
      this.#report({ state: "stopped", code });
    } else {
      this.#report({ state: "connecting", code });
      const backoff = Math.min(FIRST_DELAY_MS * 2 ** (this.#failures - 1), MAX_DELAY_MS);
      setTimeout(() => this.#connect(), code === RESTART && first ? 0 : backoff * (1 - Math.random() / 4));
    }
  }

  async #version() {
    if (!this.#options.version && !this.#latest) {
      const found = await fetchLatestWaWebVersion({ signal: AbortSignal.timeout(10_000) });
      if (found.isLatest) this.#latest = found.version;
    }
    return this.#options.version ?? this.#latest ?? DEFAULT_CONNECTION_CONFIG.version;
  }

  /** @param {Status} status */
  #report(status) {
    this.status = status;
    this.emit("status");
  }
}

/**
 * @param {any} error
 * @returns {number | undefined}
 */
export function statusOf(error) {
  return error?.output?.statusCode;
}
