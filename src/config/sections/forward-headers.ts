import { z } from 'zod';

const REFUSED: readonly [RegExp, string][] = [
  [/\*|[^\w!#$%&'+.^`|~-]|^$/, 'must be the name of one header'],
  [/^bridge-key$/, "holds the bridge's own key, which is never forwarded"],
  [
    /^idempotency-key$/,
    'would give all the writes of a run one key, and the upstream would drop the later ones. Give each step an idempotencyKey',
  ],
  [/^trace(?:parent|state)$/, 'is always forwarded, so leave it out'],
  [
    /^(?:host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|accept-encoding|proxy-.*|content-(?:type|length|encoding))$/,
    "describes the caller's own message or connection, so it cannot be forwarded",
  ],
];

export const forwardHeaders = z.array(
  z.string().superRefine((name, context) => {
    const [, message] = REFUSED.find(([pattern]) => pattern.test(name.toLowerCase())) ?? [];
    if (message) context.addIssue({ code: 'custom', message });
  }),
);

interface Settings {
  forwardHeaders?: string[];
  auth?: { type: string; header?: string };
  headers: Record<string, string>;
}

/** An upstream is called either as the caller or as the connection, never as whichever happens to be there. */
export function checkForwarding({ forwardHeaders = [], auth, headers }: Settings, context: z.RefinementCtx): void {
  const credential = auth?.type === 'apiKey' ? auth.header?.toLowerCase() : auth && 'authorization';
  const hasFixed = Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
  for (const [index, name] of forwardHeaders.entries()) {
    const refuse = (message: string): void =>
      context.addIssue({ code: 'custom', path: ['forwardHeaders', index], message });
    if (name.toLowerCase() === credential) refuse('would never be sent, since auth sets the same header');
    else if (name.toLowerCase() === 'authorization' && hasFixed)
      refuse('is also under headers, so a caller who sends none would be given that one');
  }
}
