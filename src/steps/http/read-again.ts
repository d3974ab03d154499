import { sleep } from '../../base/cancellation.ts';
import { Lifetime } from '../../base/lifetime.ts';
import type { StoredBytes } from '../../data/files/bytes.ts';
import type { RunFiles } from '../../engine/run/run-files.ts';
import { memoryOf } from '../../engine/run/step-memory.ts';
import type { StepContext } from '../../engine/step-kind.ts';
import { Failure } from '../../failure/failure.ts';
import { exchange } from './exchange.ts';
import type { HttpRequest, RequestMaker } from './request.ts';

/** What a journal has of a file that is too large for it. */
export type FileMark = { size: number; digest: string };

const PAUSES = [0, 500, 2000];
/** A run's own clock stands still while it is replayed, so its timeouts cannot end these reads. */
const LONGEST = 3_600_000;

/** Gets a recovered run its large file back. Where the upstream does not give the same bytes, the file is lost. */
export async function readAgain(
  { size, digest }: FileMark,
  request: HttpRequest,
  redirects: RequestMaker | undefined,
  step: StepContext,
): Promise<StoredBytes> {
  const files = memoryOf(step).files as RunFiles;
  const lost = (cause: string): StoredBytes =>
    files.lost(size, digest, `The run needs the file that "${step.trace.id}" got before it was cut off, but ${cause}`);
  if (!request.isRead) return lost('that was the answer to a write, which may not be sent twice.');
  const { clock } = step.ports;
  const lifetime = new Lifetime().limit(LONGEST, clock, () => new Failure('timeout', 'It took more than an hour.'));
  const unsubscribe = step.cancellation.subscribe((reason) => lifetime.abort(reason));
  let cause = '';
  try {
    for (const pause of PAUSES) {
      try {
        await sleep(pause, clock, lifetime);
        const { response } = await exchange({ ...request, large: 'file' }, redirects, step, lifetime, (got) => got);
        if (response.file?.digest === digest) return response.file;
        if (response.status < 300) return lost('the upstream now gives other bytes.');
        cause = `The upstream answered with status ${response.status}.`;
      } catch (thrown) {
        cause = Failure.from(thrown).message;
      }
    }
    return lost(`it cannot be read again. ${cause}`);
  } finally {
    unsubscribe();
    lifetime.close();
  }
}
