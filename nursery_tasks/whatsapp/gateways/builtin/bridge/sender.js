// Sends under the daemon's id, waits for WhatsApp's own answer, and remembers what may have gone out.

import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { generateWAMessage, proto } from "baileys";
import { statusOf } from "./connection.js";
import { Folder } from "./files.js";

/**
 * @typedef {import("./connection.js").Socket} Socket
 * @typedef {{ name: string, type: string, base64: string }} Document
 * @typedef {{ id: string, chat: string, text: string, document?: Document }} Outbound
 * @typedef {{ accepted: boolean, content: string }} Sent
 * @typedef {object} Problem
 * @property {"offline" | "failed" | "refused" | "unknown"} kind Only "unknown" may have gone out.
 * @property {number} [code]
 * @property {string} [text]
 * @property {Date} [until] When a restriction ends.
 */

const HOUR_MS = 3_600_000;
// Longer than the daemon keeps a message open, so that "no record" always means "not sent".
const KEEP_MS = 7 * 24 * HOUR_MS;
const ACK_MS = 60_000;
const RESTRICTED = 463;
const CLOSED = 428;

/** @extends {EventEmitter<{ ack: [{ id: string, delivered?: boolean, problem?: Problem }] }>} */
export class Sender extends EventEmitter {
  #records = new Folder("sent");
  /** @type {Set<string>} */
  #underWay = new Set();
  /** @type {Map<string, (problem: Promise<Problem> | Problem | undefined) => void>} */
  #waiting = new Map();

  constructor() {
    super();
    const prune = () => this.#records.removeOlderThan(Date.now() - KEEP_MS);
    prune();
    setInterval(prune, HOUR_MS);
  }

  /** @param {Socket} socket */
  watch(socket) {
    // The library raises no event for a clean ack.
    socket.ws.on("CB:ack,class:message", (/** @type {import("baileys").BinaryNode} */ { attrs }) => {
      if (attrs.id) void this.#answered(socket, attrs.id, attrs.error);
    });
    socket.ev.on("connection.update", ({ connection }) => {
      if (connection !== "close") return;
      for (const settle of this.#waiting.values()) settle({ kind: "unknown", text: "the connection closed" });
    });
  }

  /**
   * @param {Socket} socket
   * @param {Outbound} message
   * @returns {Promise<Problem | undefined>}
   */
  async send(socket, message) {
    if (this.#underWay.has(message.id)) return { kind: "unknown", text: "an earlier try is still under way" };
    if (this.wasSent(message.id)) return undefined;
    this.#underWay.add(message.id);
    try {
      return await this.#relay(socket, message, await prepare(socket, message));
    } catch (error) {
      return problemOf(error);
    } finally {
      this.#underWay.delete(message.id);
    }
  }

  /**
   * Null when it cannot be told.
   * @param {string} id
   */
  wasSent(id) {
    const record = this.#record(id);
    if (record?.accepted) return true;
    return record || this.#underWay.has(id) ? null : false;
  }

  /**
   * For a phone that could not decrypt a message and asks for it again.
   * @param {string} id
   */
  content(id) {
    const content = this.#record(id)?.content;
    return content ? proto.Message.decode(Buffer.from(content, "base64")) : undefined;
  }

  /** @param {string} id */
  delivered(id) {
    if (!this.#accept(id)) return;
    this.#waiting.get(id)?.(undefined);
    this.emit("ack", { id, delivered: true });
  }

  /**
   * @param {Socket} socket
   * @param {Outbound} message
   * @param {proto.IMessage} content
   * @returns {Promise<Problem | undefined>}
   */
  async #relay(socket, { id, chat }, content) {
    const encoded = Buffer.from(proto.Message.encode(content).finish()).toString("base64");
    this.#records.write({ [id]: JSON.stringify({ accepted: false, content: encoded }) });
    /** @type {Promise<Problem | undefined>} */
    const answer = new Promise((settle) => this.#waiting.set(id, settle));
    try {
      await socket.relayMessage(chat, content, { messageId: id });
      /** @type {Problem} */
      const silence = { kind: "unknown", text: "WhatsApp did not answer" };
      return await Promise.race([answer, sleep(ACK_MS, silence)]);
    } catch (error) {
      const problem = problemOf(error);
      // A refused query and a closed socket both come before the message is written. Others may not.
      if (problem.kind === "failed") return { ...problem, kind: "unknown" };
      this.#records.write({ [id]: null });
      return problem;
    } finally {
      this.#waiting.delete(id);
    }
  }

  /**
   * @param {Socket} socket
   * @param {string} id
   * @param {string | undefined} error
   */
  async #answered(socket, id, error) {
    if (!this.#accept(id, !error)) return;
    const problem = error ? refusal(socket, Number(error)) : undefined;
    const settle = this.#waiting.get(id);
    this.#waiting.delete(id);
    if (settle) settle(problem);
    else this.emit("ack", { id, problem: await problem });
  }

  /**
   * Records WhatsApp's verdict, and returns whether the message is one of ours.
   * @param {string} id
   */
  #accept(id, accepted = true) {
    const record = /^\w{1,64}$/.test(id) && this.#record(id);
    if (!record) return false;
    if (!accepted) this.#records.write({ [id]: null });
    else if (!record.accepted) this.#records.write({ [id]: JSON.stringify({ ...record, accepted }) });
    return true;
  }

  /**
   * @param {string} id
   * @returns {Sent | null}
   */
  #record(id) {
    return JSON.parse(this.#records.read(id) ?? "null");
  }
}

/**
 * Builds the message, and uploads its file. Nothing reaches the chat yet.
 * @param {Socket} socket
 * @param {Outbound} message
 */
async function prepare(socket, { id, chat, text, document }) {
  const content = document
    ? {
        document: Buffer.from(document.base64, "base64"),
        mimetype: document.type,
        fileName: document.name,
        caption: text,
      }
    : { text, linkPreview: null };
  const options = { messageId: id, userJid: socket.user?.id ?? "", upload: socket.waUploadToServer };
  try {
    return /** @type {proto.IMessage} */ ((await generateWAMessage(chat, content, options)).message);
  } catch (error) {
    // The library keeps a failed request for upload hosts, and would fail every later file on this socket.
    if (document) socket.refreshMediaConn(false).catch(() => socket.end(undefined));
    throw error;
  }
}

/**
 * @param {Socket} socket
 * @param {number} code
 * @returns {Promise<Problem>}
 */
async function refusal(socket, code) {
  if (code !== RESTRICTED) return { kind: "refused", code };
  const lock = await Promise.race([socket.fetchAccountReachoutTimelock().catch(() => {}), sleep(5000)]);
  return { kind: "refused", code, until: lock?.isActive ? lock.timeEnforcementEnds : undefined };
}

/**
 * @param {any} error
 * @returns {Problem}
 */
export function problemOf(error) {
  const text = String(error?.message ?? "the connection closed");
  // A refused query has its code in `data`, and the status 500.
  if (typeof error?.data === "number") return { kind: "refused", code: error.data, text };
  // A query that is cut off fails with the WebSocket's bare close code.
  return { kind: statusOf(error) === CLOSED || typeof error === "number" ? "offline" : "failed", text };
}
