import { type ReactNode, useCallback } from 'react';
import type { ShownMessage } from '../../../src/service/run-payloads.ts';
import { hasStatus } from '../api/client.ts';
import { runsApi } from '../api/operations.ts';
import { useResource } from '../api/use-resource.ts';
import { Badge, Endpoint, StatusBadge } from '../components/badges.tsx';
import { Dialog } from '../components/dialog.tsx';
import { counted } from '../components/format.tsx';
import { Empty, Loaded } from '../components/states.tsx';
import { Body, HeaderList } from '../trace/payload.tsx';
import { writeName } from './wording.ts';

export function PayloadsDialog({ id, onClose }: { id: string; onClose(): void }): ReactNode {
  const payloads = useResource(useCallback(() => runsApi.payloads(id), [id]));
  return (
    <Dialog title="Payloads" wide onClose={onClose}>
      {hasStatus(payloads.error, 409) ? (
        <Empty icon="lock" title="No payloads are kept">
          {payloads.error.message}
        </Empty>
      ) : (
        <Loaded resource={payloads}>
          {({ request, answers, omitted }) => (
            <>
              <p className="hint">
                What the run was given, with credentials masked. What it sent is never stored. The audit log now says
                that you looked.
              </p>
              {request && (
                <Message message={request} isOpen>
                  <strong>Request</strong> <Endpoint method={request.method} path={request.url} />
                </Message>
              )}
              {omitted && <p className="hint">{counted(omitted, 'earlier answer')} are left out.</p>}
              {answers.map((answer, index) => (
                <Message
                  // biome-ignore lint/suspicious/noArrayIndexKey: the list never changes.
                  key={index}
                  message={answer}
                  isOpen={answer.error !== undefined || index === answers.length - 1}
                >
                  <strong>Answer to {writeName(answer)}</strong>
                  {answer.status !== undefined && <StatusBadge status={answer.status} />}
                  {answer.error && <Badge tone="bad">{answer.error.code}</Badge>}
                </Message>
              ))}
            </>
          )}
        </Loaded>
      )}
    </Dialog>
  );
}

function Message({
  message,
  isOpen,
  children,
}: {
  message: ShownMessage;
  isOpen: boolean;
  children: ReactNode;
}): ReactNode {
  return (
    <details className="message" open={isOpen}>
      <summary className="row">{children}</summary>
      <div className="stack">
        {(message.body !== '' || !message.truncated) && <Body text={message.body} />}
        {message.truncated && <p className="hint">The body is too long to be shown whole.</p>}
        {Object.keys(message.headers).length > 0 && <HeaderList headers={message.headers} />}
      </div>
    </details>
  );
}
