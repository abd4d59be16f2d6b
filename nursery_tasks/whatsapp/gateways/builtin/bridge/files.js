// Files that are whole or absent after any crash, and that only their owner can read.
// Everything here is synchronous, so nothing else happens between a message's arrival and its storing.

import fs from "node:fs";
import path from "node:path";

/**
 * Ends the process. The library would swallow an exception, and go on taking messages that cannot be kept.
 * @param {unknown} error
 * @returns {never}
 */
export function die(error) {
  process.stderr.write(`${error instanceof Error ? error.message : error}\n`);
  process.exit(1);
}

export class Folder {
  /** @param {string} name */
  constructor(name) {
    this.path = name;
    fs.mkdirSync(name, { recursive: true, mode: 0o700 });
  }

  /** In order. */
  names() {
    const files = fs.readdirSync(this.path).filter((file) => file.endsWith(".json"));
    return files.map((file) => decodeURIComponent(file.slice(0, -".json".length))).sort();
  }

  /** @param {string} name */
  read(name) {
    try {
      return fs.readFileSync(this.#file(name), "utf8");
    } catch (error) {
      return /** @type {NodeJS.ErrnoException} */ (error).code === "ENOENT" ? null : die(error);
    }
  }

  /** @param {Record<string, string | null>} texts By name. Null removes the file. */
  write(texts) {
    const draft = path.join(this.path, "draft");
    try {
      for (const [name, text] of Object.entries(texts)) {
        if (text === null) {
          fs.rmSync(this.#file(name), { force: true });
        } else {
          sync(draft, "w", text);
          fs.renameSync(draft, this.#file(name));
        }
      }
      sync(this.path, "r");
    } catch (error) {
      die(error);
    }
  }

  /** @param {number} time Milliseconds since 1970. */
  removeOlderThan(time) {
    const old = this.names().filter((name) => fs.statSync(this.#file(name)).mtimeMs < time);
    this.write(Object.fromEntries(old.map((name) => [name, null])));
  }

  /** @param {string} name */
  #file(name) {
    return path.join(this.path, `${encodeURIComponent(name)}.json`);
  }
}

/**
 * @param {string} file
 * @param {string} flags
 * @param {string} [text]
 */
function sync(file, flags, text) {
  const descriptor = fs.openSync(file, flags, 0o600);
  try {
    if (text !== undefined) fs.writeFileSync(descriptor, text);
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}
