import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../../test/background/bridges.ts';
import { between, oneOf } from './chance.ts';

/** Longer than it takes the others to give an instance up for dead. */
const LONG_FREEZE_MS = 13_000;

/** Bridges on one store. Each entry of `live` is replaced when its instance is started again. */
export async function startInstances(count, options, brokerLink = undefined) {
  const live = [];
  while (live.length < count) live.push(await serve(options));
  const faults = {};
  const restart = (signal) => async (at) => {
    await live[at].stop(signal);
    live[at] = await serve(options);
  };
  const freeze = (milliseconds) => async (at) => {
    process.kill(live[at].pid, 'SIGSTOP');
    await sleep(milliseconds);
    process.kill(live[at].pid, 'SIGCONT');
  };
  const harms = {
    killed: restart('SIGKILL'),
    stopped: restart('SIGTERM'),
    'frozen briefly': freeze(2000),
    'frozen long': freeze(LONG_FREEZE_MS),
    ...(brokerLink && {
      'broker cut': () => Promise.resolve(brokerLink.cut()).then(() => sleep(500).then(brokerLink.restore)),
    }),
  };
  const choices = [...Object.keys(harms), 'killed', 'killed', 'killed'];

  /** Harms each instance at random until `deadline`. The first one is always killed first, and the second frozen. */
  async function harmUntil(deadline) {
    const harmOne = async (_, at) => {
      for (let round = 0; Date.now() < deadline; round++) {
        await sleep(count * between(1000, 3000, 'calm', at, round));
        const harm = (round === 0 && ['killed', 'frozen long'][at]) || oneOf(choices, 'harm', at, round);
        faults[harm] = (faults[harm] ?? 0) + 1;
        await harms[harm](at);
      }
    };
    await Promise.all(live.map(harmOne));
  }

  return { live, faults, harmUntil };
}
