import type { ReactNode } from 'react';
import type { WorkflowSummary } from '../../../src/registry/workflow-service.ts';
import { TimeAgo } from '../components/format.tsx';

export function VersionCell({
  version,
  savedAt,
  author,
}: Pick<WorkflowSummary, 'version' | 'savedAt' | 'author'>): ReactNode {
  return (
    <td>
      v{version}
      <div className="hint truncate">
        <TimeAgo time={savedAt} />
        {author && ` by ${author}`}
      </div>
    </td>
  );
}
