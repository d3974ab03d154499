import type { Ports } from '../engine/ports/ports.ts';
import type { Sandbox } from '../engine/ports/sandbox.ts';
import { CannedPlugins } from './canned-plugins.ts';
import { CannedSignals } from './canned-signals.ts';
import { type BaseUrls, CannedUpstream } from './canned-upstream.ts';
import { CannedWork } from './canned-work.ts';
import { ExpectedCalls, type Mismatch } from './expected-calls.ts';
import type { Scenario } from './test-format.ts';
import { VirtualClock } from './virtual-clock.ts';

/** All that one run can reach, made from the lists of a test. Only scripts are real, and plugins' steps that do not write. */
export class CannedWorld {
  /** Must be the run's observer. */
  readonly clock: VirtualClock;
  readonly ports: Omit<Ports, 'workflows' | 'cache' | 'state'>;
  readonly signals: CannedSignals;
  readonly #lists: { unmet(): Mismatch[] }[];
  #firstUnexpected: Mismatch | undefined;

  constructor(scenario: Omit<Scenario, 'request'> & { now?: number }, baseUrls: BaseUrls, sandbox: Sandbox) {
    this.clock = new VirtualClock(scenario.now);
    const { clock } = this;
    const note = (mismatch: Mismatch): void => {
      this.#firstUnexpected ??= mismatch;
    };
    const upstreams = new ExpectedCalls('upstreams', scenario.upstreams ?? [], note);
    const expectedWork = {
      tasks: new ExpectedCalls('tasks', scenario.tasks ?? [], note),
      starts: new ExpectedCalls('starts', scenario.starts ?? [], note),
      publishes: new ExpectedCalls('publishes', scenario.publishes ?? [], note),
    };
    const work = new CannedWork(expectedWork, clock);
    const plugins = new CannedPlugins(scenario.plugins ?? [], note);
    this.signals = new CannedSignals(scenario.signals ?? [], clock);
    this.#lists = [upstreams, ...Object.values(expectedWork), plugins.expected, this.signals];
    this.ports = {
      clock,
      upstream: new CannedUpstream(upstreams, baseUrls, clock),
      background: work,
      publisher: work,
      plugins,
      signals: this.signals,
      sandbox: { run: (round, cancellation) => clock.hold(sandbox.run(round, cancellation)) },
    };
  }

  /** The first call that nothing expected. Whatever went wrong after it is likely to be its consequence. */
  get unexpected(): Mismatch | undefined {
    return this.#firstUnexpected;
  }

  /** The expected calls that were not made. */
  unmet(): Mismatch[] {
    return this.#lists.flatMap((list) => list.unmet());
  }
}
