import { nearestName } from '../../../document/nearest.ts';
import { dependsOnSite } from '../link.ts';
import type { Outline } from '../outline.ts';
import { visibility } from '../visibility.ts';

/** `dependsOn` names steps that can end before this one starts. */
export function knownDependencies({ steps, byId, byOutputName, report }: Outline): void {
  for (const { node, dependsOn } of steps.values()) {
    for (const [index, name] of dependsOn.entries()) {
      const path = [...node.path, 'dependsOn', index];
      const target = byId.get(name) ?? byOutputName.get(name);
      if (!target) {
        const siblings = node.block.steps.filter((step) => step !== node).map((step) => step.id);
        report({
          code: 'unknown_name',
          path,
          message: `No step has the id "${name}".`,
          suggestion: nearestName(name, siblings),
        });
        continue;
      }
      const result = visibility(target, dependsOnSite(node), 'state');
      if (!result.visible)
        report({
          code: target === node ? 'dependency_cycle' : 'not_available',
          path,
          message: `The step "${name}" ${result.why}.`,
        });
    }
  }
}
