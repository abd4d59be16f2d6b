// The linked device's keys. The library's own store writes in place, and takes a torn file for no login.

import fs from "node:fs";
import { BufferJSON, initAuthCreds, proto } from "baileys";
import { Folder } from "./files.js";

const FOLDER = "login";

export class Login {
  #folder = new Folder(FOLDER);
  /** @type {import("baileys").AuthenticationCreds} */
  creds = initAuthCreds();
  /** @type {"logged_out" | "damaged" | null} Why it can no longer be used. */
  ended = this.#folder.read("logged-out") === null ? null : "logged_out";

  constructor() {
    const saved = this.#folder.read("creds");
    if (saved === null) return;
    const creds = parse(saved);
    if (creds?.account && creds.me) this.creds = creds;
    else this.ended = "damaged";
  }

  /** Not `me`, which is set as soon as a pairing code is asked for. */
  get linked() {
    return Boolean(this.creds.account);
  }

  /** @type {import("baileys").SignalKeyStore} */
  keys = {
    get: (type, ids) => Object.fromEntries(ids.map((id) => [id, this.#key(type, id)])),
    set: (changes) => {
      const texts = Object.entries(changes).flatMap(([type, values]) =>
        Object.entries(values).map(([id, value]) => [`${type}-${id}`, value ? serialise(value) : null]),
      );
      this.#folder.write(Object.fromEntries(texts));
    },
  };

  save() {
    if (this.linked) this.#folder.write({ creds: serialise(this.creds) });
  }

  /** Remembered, so that no restart knocks at WhatsApp with it again. */
  markLoggedOut() {
    this.ended = "logged_out";
    this.#folder.write({ "logged-out": JSON.stringify(new Date()) });
  }

  /** A blank login in this one's place. The old files are kept. */
  replace() {
    if (this.ended) fs.renameSync(FOLDER, `${FOLDER}-until-${new Date().toISOString().replaceAll(":", "")}`);
    return new Login();
  }

  /**
   * @param {string} type
   * @param {string} id
   */
  #key(type, id) {
    const value = parse(this.#folder.read(`${type}-${id}`) ?? "null");
    return value && type === "app-state-sync-key" ? proto.Message.AppStateSyncKeyData.fromObject(value) : value;
  }
}

/** @param {unknown} value */
function serialise(value) {
  return JSON.stringify(value, BufferJSON.replacer);
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text, BufferJSON.reviver);
  } catch {
    return null;
  }
}
