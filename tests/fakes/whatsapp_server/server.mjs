// A stand-in for WhatsApp's servers on loopback, steered by one line of JSON at a time on stdin.
// It shows what the library does, not what WhatsApp does.

import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import readline from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as wa from "baileys";
import { WebSocketServer } from "ws";
import { Transport } from "./noise.mjs";
import { Phone, node, vouch } from "./phone.mjs";

const { getBinaryNodeChild: child, getBinaryNodeChildren: children } = wa;
const SERVER = "s.whatsapp.net";
const PATIENCE_MS = 20_000;
console.info = console.warn = () => {};

const seen = { sent: [], tries: [], typing: [], logins: [], lookups: 0, mostAtOnce: 0 };
const plan = { sends: [], logins: [], queries: {}, groups: {}, autoAck: true, revision: 1050000000, holdOffline: false };
const accounts = new Map();
const clients = new Set();
const uploads = [];
const receipts = new Map();
let turn = Promise.resolve();

/** Frames and commands are handled one at a time, in order. */
const inTurn = (work) => (turn = turn.then(work).catch(crash));
const now = () => String(Math.floor(Date.now() / 1000));
// 15555550101 and 100000000000101@lid are one person.
const ending = (jid) => wa.jidDecode(jid).user.slice(-3);
const lidOf = (jid) => `100000000000${ending(jid)}@lid`;
const clientOf = (name) => [...clients].findLast((client) => client.account?.name === name);

function crash(error) {
  console.error(error);
  process.exit(1);
}

function register(name, registrationId, identity, keyId, publicKey, signature) {
  const jid = `155555509${String(accounts.size).padStart(2, "0")}:1@${SERVER}`;
  const signedPreKey = { keyId, publicKey: wa.generateSignalPubKey(publicKey), signature };
  const keys = { registrationId, identityKey: wa.generateSignalPubKey(identity), signedPreKey };
  const account = { name, jid, lid: lidOf(jid).replace("@", ":1@"), keys, phones: {}, queued: [] };
  accounts.set(wa.jidDecode(jid).user, account);
  return account;
}

function phoneOf(account, jid) {
  return (account.phones[ending(jid)] ??= new Phone());
}

function greet(client, login) {
  const { primary, secondary, tertiary } = login.userAgent.appVersion;
  seen.logins.push(`${primary}.${secondary}.${tertiary}`);
  const refusal = plan.logins.shift();
  if (refusal) return client.send(node("failure", { reason: String(refusal) }));
  if ((client.newcomer = login.devicePairingData)) {
    const refs = ["first", "second"].map((ref) => node("ref", {}, Buffer.from(ref)));
    return client.send(node("iq", { from: SERVER, type: "set", id: "pair" }, [node("pair-device", {}, refs)]));
  }
  const account = accounts.get(String(login.username));
  if (!account || account.loggedOut) return client.send(node("failure", { reason: "401" }));
  client.account = account;
  seen.mostAtOnce = Math.max(seen.mostAtOnce, [...clients].filter((other) => other.account === account).length);
  client.send(node("success", { lid: account.lid, t: now() }));
  for (const stanza of account.queued) client.send({ ...stanza, attrs: { ...stanza.attrs, offline: "1" } });
  if (!plan.holdOffline) client.send(node("ib", { from: SERVER }, [node("offline", { count: "0" })]));
}

function answerQuery({ account }, { attrs, content: [question = {}] = [] }) {
  const refuse = (code, text) => [node("error", { code: String(code), text })];
  if (plan.queries[question.tag]) {
    delete plan.queries[question.tag];
    return refuse(429, "rate-overlimit");
  }
  if (attrs.xmlns === "w:g2") {
    if (!plan.groups[attrs.to]) return refuse(404, "item-not-found");
    const member = node("participant", { jid: "100000000000101@lid" });
    return [node("group", { id: attrs.to, subject: plan.groups[attrs.to], addressing_mode: "lid" }, [member])];
  }
  if (attrs.xmlns === "w:mex") {
    const data = { xwa2_fetch_account_reachout_timelock: { is_active: true, time_enforcement_ends: "1900000000" } };
    return [node("result", {}, Buffer.from(JSON.stringify({ data })))];
  }
  switch (question.tag) {
    case "count":
      return [node("count", { value: "800" })];
    case "digest":
      return [node("digest")];
    case "media_conn":
      return [node("media_conn", { auth: "a", ttl: "300" }, [node("host", { hostname: addressOf(media) })])];
    case "key":
      return [node("list", {}, question.content.map(({ attrs }) => phoneOf(account, attrs.jid).bundle(attrs.jid)))];
    case "usync": {
      const devices = node("devices", {}, [node("device-list", {}, [node("device", { id: "0" })])]);
      const users = child(question, "list")
        .content.map(({ attrs }) => attrs.jid)
        .filter((jid) => ending(jid) !== ending(account.jid))
        .map((jid) => node("user", { jid }, [devices, ...(jid.endsWith("@lid") ? [] : [node("lid", { val: lidOf(jid) })])]));
      return [node("usync", {}, [node("list", {}, users)])];
    }
    default:
      return [];
  }
}

async function openMessage(account, stanza) {
  const [copy] = children(child(stanza, "participants"), "to");
  const [own, shared] = [child(copy, "enc"), child(stanza, "enc")];
  const message = wa.isJidGroup(stanza.attrs.to)
    ? await phoneOf(account, "101@lid").decryptInGroup(stanza.attrs.to, own, shared)
    : await phoneOf(account, stanza.attrs.to).decrypt(own ?? shared);
  const file = message.documentMessage;
  if (!file) return { text: message.conversation || message.extendedTextMessage.text };
  const { cipherKey, iv } = await wa.getMediaKeys(file.mediaKey, "document");
  const bytes = wa.aesDecryptWithIV(uploads[Number(file.directPath.slice(1))].subarray(0, -10), cipherKey, iv);
  return { text: file.caption, file_name: file.fileName, file_type: file.mimetype, file_bytes: bytes.toString("base64") };
}

async function takeMessage(client, stanza) {
  const { id, to: chat } = stanza.attrs;
  const sent = { session: client.account.name, chat, id, ...(await openMessage(client.account, stanza)) };
  const fault = plan.sends.shift();
  seen.tries.push(chat);
  if (typeof fault === "number") return commands.ack({ ...sent, error: fault });
  if (fault !== "drop_before") seen.sent.push(sent);
  if (fault?.startsWith("drop")) return client.socket.terminate();
  if (fault === "hang_after") return;
  commands.ack(sent);
  if (plan.autoAck) commands.receipt(sent);
}

async function takeNode(client, stanza) {
  const { tag, attrs } = stanza;
  if (tag === "message") await takeMessage(client, stanza);
  else if (tag === "chatstate") seen.typing.push(attrs.to);
  else if (tag === "receipt" || (tag === "ack" && attrs.class === "message")) {
    const { queued } = client.account;
    const index = queued.findIndex((message) => message.attrs.id === attrs.id);
    if (index >= 0) receipts.get(...queued.splice(index, 1))?.();
  } else if (child(stanza, "pair-device-sign")) client.send(node("stream:error", { code: "515" }));
  else if (tag === "iq" && attrs.type !== "result") {
    const content = answerQuery(client, stanza);
    client.send(node("iq", { from: SERVER, id: attrs.id, type: content[0]?.tag === "error" ? "error" : "result" }, content));
  }
}

const commands = {
  plan: (changes) => void Object.assign(plan, changes),

  seen: () => ({
    ...seen,
    online: [...clients].flatMap((client) => client.account?.name ?? []),
    queued: [...accounts.values()].flatMap((account) => account.queued).length,
  }),

  /** The text of a creds.json, as if a phone had been linked long ago. */
  login({ session }) {
    const creds = wa.initAuthCreds();
    const { keyId, keyPair, signature } = creds.signedPreKey;
    const { jid, lid } = register(session, creds.registrationId, creds.signedIdentityKey.public, keyId, keyPair.public, signature);
    const account = { details: "AA==", accountSignature: "AA==", deviceSignature: "AA==" };
    return JSON.stringify({ ...creds, me: { id: jid, lid, name: "Leads" }, account, accountSyncCounter: 1 }, wa.BufferJSON.replacer);
  },

  /** The phone learns the secret from the QR code alone. */
  scan({ session, qr }) {
    const client = [...clients].findLast((client) => client.newcomer);
    const { eRegid, eIdent, eSkeyId, eSkeyVal, eSkeySig } = client.newcomer;
    const { jid, lid } = register(session, eRegid.readUInt32BE(), eIdent, eSkeyId.readUIntBE(0, 3), eSkeyVal, eSkeySig);
    const identity = vouch(eIdent, Buffer.from(qr.split(",")[3], "base64"));
    const success = node("pair-success", {}, [node("device-identity", {}, identity), node("device", { jid, lid })]);
    client.send(node("iq", { from: SERVER, type: "set", id: "paired" }, [success]));
  },

  /** Kept until the device gives its receipt, and offered again on each login until then. */
  async say({ session, sender, group, alias, from_me, message, id, timestamp, name, garbled }) {
    const account = [...accounts.values()].findLast((account) => account.name === session);
    const author = from_me ? wa.jidNormalizedUser(account.jid) : sender;
    const attrs = { id, t: String(timestamp), type: "text", notify: name, from: group ?? author };
    if (group) attrs.participant = author;
    if (from_me) attrs.recipient = sender;
    if (alias) attrs.sender_pn = alias;
    const content = wa.isJidNewsletter(sender)
      ? node("plaintext", {}, wa.proto.Message.encode(message).finish())
      : await phoneOf(account, author).encrypt(message, author, account.keys);
    if (garbled) content.content = Buffer.from(content.content).fill(0, 8);
    const stanza = node("message", attrs, [content]);
    account.queued.push(stanza);
    const client = clientOf(session);
    client?.send(stanza);
    return client && { after: new Promise((done) => receipts.set(stanza, done)) };
  },

  ack({ session, chat, id, error }) {
    clientOf(session).send(node("ack", { class: "message", id, from: chat, ...(error && { error: String(error) }) }));
  },

  receipt({ session, chat, id, retry }) {
    const attrs = { id, from: chat, t: now(), ...(wa.isJidGroup(chat) && { participant: "100000000000101@lid" }) };
    const again = [node("retry", { count: "1", id, t: now(), v: "1" })];
    clientOf(session).send(retry ? node("receipt", { ...attrs, type: "retry" }, again) : node("receipt", attrs));
  },

  close({ code }) {
    for (const client of clients) {
      if (code === 401) client.account.loggedOut = true;
      if (code) client.send(node("stream:error", { code: String(code) }));
      else client.socket.terminate();
    }
  },
};

/** A pong comes after all that the client wrote before, and after it has dealt with what we wrote. */
async function settle() {
  const pongs = [...clients].map(({ socket }) => {
    socket.ping();
    const heard = new Promise((done) => socket.once("pong", done).once("close", done));
    return Promise.race([heard, sleep(PATIENCE_MS)]);
  });
  await Promise.all(pongs);
}

const web = http.createServer((request, response) => {
  seen.lookups++;
  response.end(`{"client_revision":${plan.revision}}`);
});
const certificate = fs.readFileSync(new URL("certificate.pem", import.meta.url));
const key = fs.readFileSync(new URL("key.pem", import.meta.url));
const media = https.createServer({ cert: certificate, key }, async (request, response) => {
  const path = `/${uploads.push(await buffer(request)) - 1}`;
  response.end(JSON.stringify({ url: `https://${addressOf(media)}${path}`, direct_path: path }));
});
const addressOf = (server) => `127.0.0.1:${server.address().port}`;

new WebSocketServer({ server: web }).on("connection", (socket) => {
  const client = new Transport(socket);
  socket.setMaxListeners(0);
  socket.on("error", () => {});
  socket.on("close", () => clients.delete(client));
  socket.on("message", (data) =>
    inTurn(async () => {
      const { login, node } = await client.read(data);
      if (login && socket.readyState === socket.OPEN) {
        clients.add(client);
        greet(client, login);
      }
      if (node) await takeNode(client, node);
    }),
  );
});

await Promise.all([web, media].map((server) => once(server.listen(0, "127.0.0.1"), "listening")));
console.log(JSON.stringify(`http://${addressOf(web)}`));
for await (const line of readline.createInterface({ input: process.stdin })) {
  const { command, ...given } = JSON.parse(line);
  if (command === "seen") await settle();
  let result = await inTurn(() => commands[command](given));
  if (result?.after) {
    await Promise.race([result.after, sleep(PATIENCE_MS)]);
    result = await settle();
  }
  console.log(JSON.stringify(result ?? null));
}
process.exit(0);
