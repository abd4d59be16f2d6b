// The bridge between the daemon and WhatsApp, for one instance. It only translates and keeps.
//
//     node main.js FOLDER ORIGIN [VERSION]
//
// It serves WebSockets on FOLDER/bridge.sock. /events gives the status, then every unconfirmed message,
// then news. /call takes one request, and answers with {result} or {problem}.

import fs from "node:fs";
import http from "node:http";
import { proto } from "baileys";
import { WebSocket, WebSocketServer } from "ws";
import { Connection } from "./connection.js";
import { die } from "./files.js";
import { Sender, problemOf } from "./sender.js";
import { Spool } from "./spool.js";

/** @typedef {import("./connection.js").Socket} Socket */

const SOCKET = "bridge.sock"; // Relative, since a socket's address holds only about 100 bytes.
const MAX_REQUEST_BYTES = 64 * 2 ** 20;
const MAX_UNREAD_BYTES = 2 ** 20;
const HISTORY_MESSAGES = 100;
const GROUP_CACHE_MS = 300_000;

const [folder = "", origin = "", version] = process.argv.slice(2);
process.umask(0o077);
process.chdir(folder);
// libsignal prints whole sessions, private keys included.
for (const level of /** @type {const} */ (["log", "info", "warn", "error"])) console[level] = () => {};
// Handled, so that the process ends between two messages and not in the middle of one.
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
process.on("uncaughtException", die);
// The library leaves some of its own queries unawaited, and they fail whenever a socket closes.
process.on("unhandledRejection", (error) => {
  if (problemOf(error).kind === "failed" && !(/** @type {any} */ (error)?.isBoom)) die(error);
});

const spool = new Spool();
const sender = new Sender();
/** @type {Map<string, import("baileys").GroupMetadata>} */
const groups = new Map();
/** @type {Map<WebSocket, () => void>} Each listener, and how to offer it what it has not had. */
const listeners = new Map();
/** @type {Connection} */
const connection = new Connection({
  origin,
  version: /** @type {import("baileys").WAVersion | undefined} */ (version?.split(".").map(Number)),
  full: () => spool.full,
  hooks: {
    getMessage: async (key) => sender.content(key.id ?? ""),
    cachedGroupMetadata: async (jid) => connection.socket && group(connection.socket, jid),
  },
});

/** @type {Record<string, (request: any) => unknown>} */
const calls = {
  status: () => connection.status,
  start: () => connection.start(),
  pairing_code: ({ phone }) =>
    connection.status.state === "pairing" ? connection.socket?.requestPairingCode(phone) : null,
  history: () => [...spool.tickets].slice(0, HISTORY_MESSAGES).map((ticket) => spool.read(ticket)),
  confirm: ({ ticket }) => spool.remove(ticket),
  was_sent: ({ id }) => sender.wasSent(id),
  typing: ({ chat }) => openSocket().sendPresenceUpdate("composing", chat),
  phone_id: ({ lid }) => openSocket().signalRepository.lidMapping.getPNForLID(lid),
  group_name: async ({ chat }) => (await group(openSocket(), chat)).subject,
};

/** @param {string} text */
async function answer(text) {
  try {
    const request = JSON.parse(text);
    if (request.call === "send") return { problem: await sender.send(openSocket(), request) };
    const call = calls[request.call];
    return call ? { result: await call(request) } : { problem: { kind: "failed", text: "no such call" } };
  } catch (error) {
    return { problem: problemOf(error) };
  }
}

function openSocket() {
  if (connection.status.state === "open" && connection.socket?.ws.isOpen) return connection.socket;
  throw Object.assign(new Error("not connected to WhatsApp"), { output: { statusCode: 428 } });
}

/**
 * @param {Socket} socket
 * @param {string} jid
 */
async function group(socket, jid) {
  const cached = groups.get(jid);
  if (cached) return cached;
  const found = await socket.groupMetadata(jid);
  groups.set(jid, found);
  setTimeout(() => groups.delete(jid), GROUP_CACHE_MS);
  return found;
}

/**
 * Takes events as the library raises them. Its listeners get them only after a buffer, which can hold a
 * message for 30 s after its receipt has gone out, and is thrown away when the socket closes.
 * @param {Socket} socket
 */
function tap(socket) {
  const emit = socket.ev.emit;
  /** @type {{ [Name in keyof import("baileys").BaileysEventMap]?: (data: import("baileys").BaileysEventMap[Name]) => void }} */
  const handlers = {
    "messages.upsert": ({ messages }) => {
      // One without content is a stub, such as a failed decryption. The real one may follow.
      for (const message of messages) if (message.message && !message.key.fromMe) spool.add(message);
      for (const offer of listeners.values()) offer();
      if (spool.full) setImmediate(() => socket.end(undefined));
    },
    "messages.update": (updates) => {
      for (const { key, update } of updates) {
        if ((update.status ?? 0) >= proto.WebMessageInfo.Status.DELIVERY_ACK) sender.delivered(key.id ?? "");
      }
    },
    "message-receipt.update": (receipts) => {
      for (const { key, receipt } of receipts) if ("receiptTimestamp" in receipt) sender.delivered(key.id ?? "");
    },
    "group-participants.update": ({ id }) => groups.delete(id),
  };
  socket.ev.emit = (name, data) => {
    handlers[name]?.(data);
    return emit(name, data);
  };
}

/** @param {object} event */
function announce(event) {
  for (const client of listeners.keys()) client.send(JSON.stringify(event));
}

/** @param {WebSocket} client */
function listen(client) {
  let offered = "";
  const offer = () => {
    for (const ticket of spool.tickets) {
      if (client.readyState !== WebSocket.OPEN || client.bufferedAmount > MAX_UNREAD_BYTES) return;
      if (ticket <= offered) continue;
      offered = ticket;
      client.send(JSON.stringify({ event: "message", ...spool.read(ticket) }), () => {
        if (ticket === offered) offer();
      });
    }
  };
  listeners.set(client, offer);
  client.on("close", () => listeners.delete(client));
  client.send(JSON.stringify(statusEvent()));
  offer();
}

function statusEvent() {
  return { event: "status", state: connection.status.state, code: connection.status.code };
}

connection.on("status", () => announce(statusEvent()));
connection.on("socket", (socket) => {
  tap(socket);
  sender.watch(socket);
});
sender.on("ack", (ack) => announce({ event: "ack", ...ack }));

const server = http.createServer();
new WebSocketServer({ server, maxPayload: MAX_REQUEST_BYTES }).on("connection", (client, request) => {
  client.on("error", () => client.terminate());
  if (request.url === "/events") listen(client);
  else client.once("message", async (data) => client.send(JSON.stringify(await answer(String(data)))));
});
// Whoever started this process holds the folder's lock, so a socket that is there is a dead one's.
fs.rmSync(SOCKET, { force: true });
connection.resume();
server.listen(SOCKET);
