import { type Caller, permit } from '../access/caller.ts';
import type { SignalExchange } from '../background/signals/signal-exchange.ts';
import type { Log } from '../base/log.ts';
import { stringifyJson } from '../data/json-text.ts';
import { formatSize } from '../data/quantities.ts';
import { LARGEST_SIGNAL, LONGEST_SIGNAL_KEY, type OutgoingSignal } from '../engine/ports/signals.ts';
import { Failure } from '../failure/failure.ts';
import type { SendResult } from '../store/signals/signal-store.ts';
import { checkTenant, type KnownTenants } from './known-tenant.ts';

export interface SignalService {
  /** Sends a signal as a `signal` step would, such as a person's approval. */
  send(
    caller: Caller,
    signal: Pick<OutgoingSignal, 'key'> & Partial<OutgoingSignal>,
  ): Promise<{ outcome: SendResult['outcome']; runId?: string }>;
}

export function createSignalService(exchange: SignalExchange, tenants: KnownTenants, log: Log): SignalService {
  return {
    async send(caller, { key, id, value = null, tenant }) {
      permit(caller, 'edit');
      if ([key, id ?? key].some((text) => text === '' || text.length > LONGEST_SIGNAL_KEY))
        throw new Failure('bad_request', `A signal's "key" and "id" must have 1 to ${LONGEST_SIGNAL_KEY} characters.`);
      if (Buffer.byteLength(stringifyJson(value)) > LARGEST_SIGNAL)
        throw new Failure('body_too_large', `A signal's "value" can have at most ${formatSize(LARGEST_SIGNAL)}.`);
      await checkTenant(tenant, tenants);
      const result = await exchange.sendForPerson({ key, id, value, tenant });
      const answer = { outcome: result.outcome, runId: 'run' in result ? result.run : undefined };
      log.info({ audit: 'signal', caller: caller.name, tenant, ...answer }, 'Signal sent');
      return answer;
    },
  };
}
