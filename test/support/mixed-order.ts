import { createHash } from 'node:crypto';
import { relative, sep } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** These spend most of their time waiting for brokers, leases, processes or a browser. */
const WAITS = /^test\/(?:background|brokers|store|ui)\//;
const WAITS_LONGEST = /^test\/brokers\/(?:redeliveries|dead-letters|kafka)\./;
/** The part of the order by which every file that waits has started. */
const WAITING_SPAN = 0.6;

/** Scatters the files that wait among the others, which fill their gaps, and so early that none runs alone at the end. */
export class MixedOrder extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).sort((a, b) => placeOf(a) - placeOf(b));
  }
}

/** From 0 to 1. A hash of the name puts the files of one folder far apart, in the same order on every machine. */
function placeOf({ project, moduleId }: TestSpecification): number {
  // Between the others, each of these would end a shared worker.
  if (project.name !== 'shared') return 1;
  const name = relative(project.config.root, moduleId).replaceAll(sep, '/');
  if (WAITS_LONGEST.test(name)) return 0;
  const place = createHash('sha256').update(name).digest().readUInt32BE() / 2 ** 32;
  return WAITS.test(name) ? place * WAITING_SPAN : place;
}
