import { isJsonObject, type Json } from '../data/json.ts';
import { refOf } from './fields.ts';

/** Where a task stands. It is known before the task is converted, since a loop can read a task that comes later. */
export interface TaskPlace {
  type: string;
  /** The DO_WHILE that it is in. */
  loop: string | undefined;
  /** A pass of that loop may leave it out. */
  isInCase: boolean;
  /** Its branch of each fork around it. */
  branches: ReadonlyMap<string, number>;
}

/** By reference name. It passes over whatever is malformed, which the conversion then refuses. */
export function findPlaces(tasks: Json[]): Map<string, TaskPlace> {
  const places = new Map<string, TaskPlace>();
  const visit = (list: Json | undefined, around: Omit<TaskPlace, 'type'>): void => {
    for (const task of Array.isArray(list) ? list.filter(isJsonObject) : []) {
      const ref = refOf(task);
      if (ref === undefined) continue;
      const type = typeof task.type === 'string' ? task.type : 'SIMPLE';
      places.set(ref, { ...around, type });
      if (type === 'DO_WHILE') visit(task.loopOver, { ...around, loop: ref, isInCase: false });
      if (type === 'SWITCH' || type === 'DECISION') {
        const cases = isJsonObject(task.decisionCases) ? Object.values(task.decisionCases) : [];
        for (const each of [...cases, task.defaultCase]) visit(each, { ...around, isInCase: true });
      }
      if (type === 'FORK_JOIN' && Array.isArray(task.forkTasks)) {
        for (const [index, branch] of task.forkTasks.entries())
          visit(branch, { ...around, branches: new Map(around.branches).set(ref, index) });
      }
    }
  };
  visit(tasks, { loop: undefined, isInCase: false, branches: new Map() });
  return places;
}

export function runAtOnce(one: TaskPlace | undefined, other: TaskPlace | undefined): boolean {
  return [...(one?.branches ?? [])].some(([fork, branch]) => (other?.branches.get(fork) ?? branch) !== branch);
}
