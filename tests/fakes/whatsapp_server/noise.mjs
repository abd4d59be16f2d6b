// The server's half of WhatsApp's transport: Noise XX, then binary nodes in length-prefixed frames.

import { createHash, hkdfSync } from "node:crypto";
import { Curve, aesDecryptGCM, aesEncryptGCM, decodeBinaryNode, encodeBinaryNode, proto } from "baileys";

const PROLOGUE = Buffer.from([0x57, 0x41, 6, 3]);
const NOTHING = Buffer.alloc(0);

function nonce(counter) {
  const bytes = Buffer.alloc(12);
  bytes.writeUInt32BE(counter, 8);
  return bytes;
}

function certificates(key) {
  const { Details } = proto.CertChain.NoiseCertificate;
  const signed = (details) => ({ details, signature: Curve.sign(key.private, details) });
  const certificate = signed(Details.encode({ serial: 1, issuerSerial: 0, key: key.public }).finish());
  return proto.CertChain.encode({ leaf: certificate, intermediate: certificate }).finish();
}

export class Transport {
  #hash = Buffer.from("Noise_XX_25519_AESGCM_SHA256\0\0\0\0");
  #salt = this.#hash;
  #key;
  #counter = 0;
  #ephemeral = Curve.generateKeyPair();
  #stage = "hello";
  #reading;
  #writing;

  constructor(socket) {
    this.socket = socket;
  }

  /** One WebSocket message gives {login} at the end of the handshake, and {node} after it. */
  async read(data) {
    if (this.#stage === "hello") return this.#hello(proto.HandshakeMessage.decode(data.subarray(7)).clientHello);
    if (this.#stage === "finish") return this.#finish(proto.HandshakeMessage.decode(data.subarray(3)).clientFinish);
    const plain = aesDecryptGCM(data.subarray(3), this.#reading.key, nonce(this.#reading.count++), NOTHING);
    return { node: await decodeBinaryNode(plain) };
  }

  send(node) {
    this.#frame(aesEncryptGCM(encodeBinaryNode(node), this.#writing.key, nonce(this.#writing.count++), NOTHING));
  }

  #hello({ ephemeral }) {
    const fixed = Curve.generateKeyPair();
    for (const part of [PROLOGUE, ephemeral, this.#ephemeral.public]) this.#absorb(part);
    this.#mix(Curve.sharedKey(this.#ephemeral.private, ephemeral));
    const sealed = this.#seal(fixed.public);
    this.#mix(Curve.sharedKey(fixed.private, ephemeral));
    const serverHello = { ephemeral: this.#ephemeral.public, static: sealed, payload: this.#seal(certificates(fixed)) };
    this.#frame(proto.HandshakeMessage.encode({ serverHello }).finish());
    this.#stage = "finish";
    return {};
  }

  #finish(finish) {
    this.#mix(Curve.sharedKey(this.#ephemeral.private, this.#open(finish.static)));
    const login = proto.ClientPayload.decode(this.#open(finish.payload));
    this.#mix(NOTHING);
    this.#reading = { key: this.#salt, count: 0 };
    this.#writing = { key: this.#key, count: 0 };
    this.#stage = "nodes";
    return { login };
  }

  #absorb(data) {
    this.#hash = createHash("sha256").update(this.#hash).update(data).digest();
  }

  #mix(secret) {
    const keys = Buffer.from(hkdfSync("sha256", secret, this.#salt, "", 64));
    [this.#salt, this.#key, this.#counter] = [keys.subarray(0, 32), keys.subarray(32), 0];
  }

  #seal(plain) {
    const sealed = aesEncryptGCM(plain, this.#key, nonce(this.#counter++), this.#hash);
    this.#absorb(sealed);
    return sealed;
  }

  #open(sealed) {
    const plain = aesDecryptGCM(sealed, this.#key, nonce(this.#counter++), this.#hash);
    this.#absorb(sealed);
    return plain;
  }

  #frame(data) {
    const length = Buffer.alloc(3);
    length.writeUIntBE(data.length, 0, 3);
    this.socket.send(Buffer.concat([length, data]));
  }
}
