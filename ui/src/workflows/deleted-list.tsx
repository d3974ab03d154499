import type { ReactNode } from 'react';
import type { DeletedWorkflow } from '../../../src/registry/workflow-service.ts';
import { links } from '../app/route.ts';
import { Empty } from '../components/states.tsx';
import { VersionCell } from './version-cell.tsx';

/** Each leads to its versions, from which it can be restored. */
export function DeletedList({ workflows }: { workflows: DeletedWorkflow[] }): ReactNode {
  if (workflows.length === 0) return <Empty icon="search" title="No deleted workflow matches" />;
  return (
    <div className="card flush">
      <table className="table">
        <thead>
          <tr>
            <th>Deleted workflow</th>
            <th>Last version</th>
          </tr>
        </thead>
        <tbody>
          {workflows.map(({ name, description, ...saved }) => (
            <tr key={name}>
              <td>
                <a className="row-link truncate" href={links.workflow(name, 'versions')}>
                  {name}
                </a>
                <div className="hint truncate">{description}</div>
              </td>
              <VersionCell {...saved} />
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
