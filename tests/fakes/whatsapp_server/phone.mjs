// Somebody's phone, with Signal keys of its own, as one account's correspondent.

import * as wa from "baileys";

const silent = { child: () => silent, trace() {}, debug() {}, info() {}, warn() {}, error() {} };
const DEVICE = "1@s.whatsapp.net"; // The phone knows one device, so any name for it will do.

export const node = (tag, attrs = {}, content = undefined) => ({ tag, attrs, content });
const decoded = (padded) => wa.proto.Message.decode(wa.unpadRandomMax16(padded));

export class Phone {
  creds = wa.initAuthCreds();
  #address;

  constructor() {
    const held = {};
    const store = {
      get: (type, ids) => Object.fromEntries(ids.map((id) => [id, held[type]?.[id]])),
      set: (changes) => Object.entries(changes).forEach(([type, values]) => Object.assign((held[type] ??= {}), values)),
    };
    const keys = wa.addTransactionCapability(store, silent, { maxCommitRetries: 1, delayBetweenTriesMs: 0 });
    this.signal = wa.DEFAULT_CONNECTION_CONFIG.makeSignalRepository({ creds: this.creds, keys }, silent);
  }

  /** What the server gives to a device that wants to write first. */
  bundle(jid) {
    return node("user", { jid }, [
      node("registration", {}, wa.encodeBigEndian(this.creds.registrationId)),
      node("identity", {}, this.creds.signedIdentityKey.public),
      wa.xmppSignedPreKey(this.creds.signedPreKey),
    ]);
  }

  /** A change of *address* begins a new session, since the device may file each under its own. */
  async encrypt(message, address, deviceKeys) {
    if (address !== this.#address) await this.signal.injectE2ESession({ jid: DEVICE, session: deviceKeys });
    this.#address = address;
    const { type, ciphertext } = await this.signal.encryptMessage({ jid: DEVICE, data: wa.encodeWAMessage(message) });
    return node("enc", { v: "2", type }, ciphertext);
  }

  async decrypt({ attrs, content }) {
    return decoded(await this.signal.decryptMessage({ jid: DEVICE, type: attrs.type, ciphertext: content }));
  }

  async decryptInGroup(group, senderKey, { content }) {
    const item = senderKey && (await this.decrypt(senderKey)).senderKeyDistributionMessage;
    if (item) await this.signal.processSenderKeyDistributionMessage({ item, authorJid: DEVICE });
    return decoded(await this.signal.decryptGroupMessage({ group, authorJid: DEVICE, msg: content }));
  }
}

/** The account's own phone vouches for a new device. */
export function vouch(identity, secret) {
  const phone = wa.Curve.generateKeyPair();
  const device = wa.proto.ADVDeviceIdentity.encode({ rawId: 1, timestamp: 1, keyIndex: 1 }).finish();
  const details = wa.proto.ADVSignedDeviceIdentity.encode({
    details: device,
    accountSignatureKey: phone.public,
    accountSignature: wa.Curve.sign(phone.private, Buffer.concat([Buffer.from([6, 0]), device, identity])),
  }).finish();
  return wa.proto.ADVSignedDeviceIdentityHMAC.encode({ details, hmac: wa.hmacSign(details, secret) }).finish();
}
