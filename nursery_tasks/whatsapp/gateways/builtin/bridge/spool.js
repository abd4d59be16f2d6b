// Inbound messages, kept until the daemon confirms them. WhatsApp delivers each only once.

import { Folder } from "./files.js";

const MAX_MESSAGES = 10_000;
const MAX_STRING = 10_000;

export class Spool {
  #folder = new Folder("spool");
  /** Oldest first. */
  tickets = new Set(this.#folder.names());
  #last = Number([...this.tickets].findLast((name) => /^\d+$/.test(name)) ?? 0);

  constructor() {
    // A full disk must stop the bridge before WhatsApp hands it anything.
    this.#folder.write({ probe: " ".repeat(2 ** 16) });
    this.remove("probe");
  }

  get full() {
    return this.tickets.size >= MAX_MESSAGES;
  }

  /** @param {import("baileys").WAMessage} message */
  add({ key, pushName, messageTimestamp, message }) {
    // From the clock, so that a late confirmation cannot name a message of the next process.
    this.#last = Math.max(this.#last + 1, Date.now() * 1000);
    const ticket = String(this.#last);
    this.#folder.write({ [ticket]: JSON.stringify({ key, pushName, messageTimestamp, message }, slim) });
    this.tickets.add(ticket);
  }

  /**
   * @param {string} ticket
   * @returns {{ ticket: string, message: unknown }}
   */
  read(ticket) {
    try {
      return { ticket, message: JSON.parse(this.#folder.read(ticket) ?? "") };
    } catch {
      return { ticket, message: null };
    }
  }

  /** @param {string} ticket */
  remove(ticket) {
    this.#folder.write({ [ticket]: null });
    this.tickets.delete(ticket);
  }
}

/**
 * Leaves out quoted messages, thumbnails and the keys to media, which nobody reads. A quote keeps its id.
 * @param {string} name
 * @param {unknown} value
 */
function slim(name, value) {
  if (name === "contextInfo") return { stanzaId: Object(value).stanzaId };
  if (/contextInfo|thumbnail|mediaKey|senderKey/i.test(name)) return undefined;
  return typeof value === "string" ? value.slice(0, MAX_STRING) : value;
}
