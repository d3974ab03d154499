import type { StepNode } from '../../program.ts';
import type { Outline } from '../outline.ts';

/** The children of a parallel step do not wait for each other in a circle. */
export function noCycles({ steps, report }: Outline): void {
  const finished = new Set<StepNode>();
  const reported = new Set<StepNode>();
  const trail = new Set<StepNode>();

  const visit = (node: StepNode): void => {
    if (finished.has(node)) return;
    if (!trail.has(node)) {
      trail.add(node);
      node.waitsFor.forEach(visit);
      trail.delete(node);
      finished.add(node);
    } else if (!reported.has(node)) {
      const visited = [...trail];
      const circle = visited.slice(visited.indexOf(node));
      for (const member of circle) reported.add(member);
      const ids = [...circle, node].map((step) => step.id).join(' → ');
      report({
        code: 'dependency_cycle',
        path: [...node.path, 'id'],
        message: `These steps wait for each other in a cycle: ${ids}.`,
      });
    }
  };

  for (const node of steps.keys()) visit(node);
}
