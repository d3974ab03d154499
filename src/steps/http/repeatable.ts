import { type HttpFields, isRead } from './fields.ts';

/** Whether sending the step's request twice does no more than sending it once. */
export function isRepeatable(fields: HttpFields): boolean {
  const { target, idempotencyKey } = fields;
  const hasKey = idempotencyKey !== undefined && idempotencyKey.source !== false;
  return isRead(fields) || hasKey || target.method === 'PUT' || target.method === 'DELETE';
}
