const NUMBER = /^-?\d+(?:\.\d+)?$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;

export const isNumberText = (text: string): boolean => NUMBER.test(text);

/** Made-up values for secrets: always the same for one secret, never the same for two, and of the secret's form. */
export class StandIns {
  readonly #secrets: ReadonlySet<string>;
  readonly #given = new Map<string, string>();
  #count = 0;

  constructor(secrets: Iterable<string>) {
    this.#secrets = new Set(secrets);
  }

  for(secret: string): string {
    let standIn = this.#given.get(secret);
    while (standIn === undefined || this.#secrets.has(standIn)) standIn = likeSecret(secret, String(++this.#count));
    this.#given.set(secret, standIn);
    return standIn;
  }
}

/** No format escapes any of these, so a workflow that passes one on sends it as it is. */
function likeSecret(secret: string, serial: string): string {
  if (NUMBER.test(secret)) return `9${serial.padStart(secret.length - 1, '0')}`;
  return UUID.test(secret) ? `00000000-0000-4000-8000-${serial.padStart(12, '0')}` : `masked-${serial}`;
}
