import type { ChildWorkflow, Names, Plan, Workflow } from '../engine/plan.ts';
import type { Awaitable } from '../engine/step-kind.ts';
import type { Catalog } from '../registry/catalog.ts';

/** What a run can touch, the workflows that it leads to included. */
export interface RunFootprint {
  /** The most writes that it can make. Two stands for any number above one. */
  readonly writes: number;
  /** It can wait for a signal. */
  readonly awaits: boolean;
  /** It, or a workflow that it calls, has `oneAtATime`. */
  readonly takesTurns: boolean;
  readonly claims: Names;
  /** The connections and origins that it calls. */
  readonly upstreams: readonly string[];
  /** The caller's headers that it sends on to those connections. */
  readonly forwarded: readonly string[];
}

type Lookup = (child: ChildWorkflow) => Plan | undefined;

const MANY = 2;
const ofChildless = new WeakMap<Plan, RunFootprint>();

/** A promise only while an earlier version of a called workflow is fetched. */
export function footprintOf({ plan }: Workflow, catalog: Pick<Catalog, 'find'>): Awaitable<RunFootprint> {
  if (plan.footprint.children.length === 0) {
    if (!ofChildless.has(plan))
      ofChildless.set(
        plan,
        trace(plan, () => undefined),
      );
    return ofChildless.get(plan) as RunFootprint;
  }
  const fetches: Promise<unknown>[] = [];
  const lookUp: Lookup = ({ name, version }) => {
    try {
      const found = catalog.find(name, version);
      if (!(found instanceof Promise)) return found?.plan;
      fetches.push(found.catch(() => {}));
    } catch {
      // It no longer compiles, which the step that calls it reports.
    }
    return undefined;
  };
  const footprint = trace(plan, lookUp);
  return fetches.length === 0 ? footprint : Promise.all(fetches).then(() => trace(plan, lookUp));
}

function trace(root: Plan, lookUp: Lookup): RunFootprint {
  const plans = new Set([root]);
  const called = new Set([root]);
  for (const plan of plans) {
    for (const child of plan.footprint.children) {
      const found = lookUp(child);
      if (found) plans.add(found);
      if (found && child.isCalled && called.has(plan)) called.add(found);
    }
  }
  const claims = [...plans].map(({ footprint }) => footprint.claims);
  return {
    writes: countWrites([...called], lookUp),
    awaits: [...called].some(({ footprint }) => footprint.awaits),
    takesTurns: [...called].some(({ program }) => program.oneAtATime),
    claims: { all: claims.some(({ all }) => all), named: [...new Set(claims.flatMap(({ named }) => named))] },
    upstreams: [...new Set([...called].flatMap(({ footprint }) => footprint.upstreams))],
    forwarded: [...new Set([...called].flatMap(({ footprint }) => footprint.forwarded))],
  };
}

/** Workflows can call each other in a circle, so the counts are raised until none changes. The first plan is the root. */
function countWrites(plans: Plan[], lookUp: Lookup): number {
  const counts = new Map<Plan | undefined, number>(plans.map((plan) => [plan, 0]));
  // One that is not there may be by the time that it is called.
  const writesOf = (child: ChildWorkflow): number => counts.get(lookUp(child)) ?? MANY;
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const plan of plans.toReversed()) {
      const count = Math.min(MANY, plan.footprint.countWrites(writesOf));
      hasChanged ||= count !== counts.get(plan);
      counts.set(plan, count);
    }
  }
  return counts.get(plans[0]) ?? MANY;
}
