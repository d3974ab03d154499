import { definedFields } from '../base/defined-fields.ts';
import type { Json } from '../data/json.ts';
import type { PluginCall, PluginSteps } from '../engine/ports/ports.ts';
import { Failure } from '../failure/failure.ts';
import { onlyNamed } from './compare.ts';
import { ExpectedCalls, type Mismatch } from './expected-calls.ts';
import type { CannedPluginStep } from './test-format.ts';

/** Answers from a test's `plugins`. A step that it does not list runs for real, unless it writes. */
export class CannedPlugins implements PluginSteps {
  readonly expected: ExpectedCalls<CannedPluginStep>;
  readonly #listed: Set<string>;
  readonly #onUnexpected: (mismatch: Mismatch) => void;

  constructor(entries: readonly CannedPluginStep[], onUnexpected: (mismatch: Mismatch) => void) {
    this.expected = new ExpectedCalls('plugins', entries, onUnexpected);
    this.#listed = new Set(entries.map(({ step }) => step));
    this.#onUnexpected = onUnexpected;
  }

  async run(call: PluginCall, perform: () => Promise<Json>): Promise<Json> {
    if (!this.#listed.has(call.step)) return call.writes ? Promise.reject(this.refuseWrite(call)) : perform();
    const given = call.fields();
    const entry = this.expected.take(
      ({ step, fields }) => [
        definedFields({ step, fields }),
        definedFields({ step: call.step, fields: fields && onlyNamed(fields, given) }),
      ],
      () => ({ step: call.step }),
    );
    if (!entry) throw new Failure('plugin_error', 'No entry under "plugins" matches this step.', { harmless: true });
    return call.answer(async () => {
      if (!entry.error) return entry.output;
      throw new Failure(entry.code, 'The test fails this step.', { harmless: entry.error === 'failed' });
    });
  }

  refuseWrite({ step }: PluginCall): Failure {
    const message = `The plugin step "${step}" writes, which a test never does. Give its output under "plugins".`;
    this.#onUnexpected({ path: ['plugins'], message });
    return new Failure('plugin_error', message, { harmless: true });
  }
}
