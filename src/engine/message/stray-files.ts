import { A_FILE } from '../../data/files/file-value.ts';
import { filesIn } from '../../data/files/files-in.ts';
import type { Value } from '../../values/value.ts';
import type { RequestView } from '../scope/request-view.ts';
import type { FieldChecks } from './text-fields.ts';

/**
 * A caller can send a file under the name of any field. Where `body` writes that field as data, the request is refused
 * before the first step, and not after the writes that come before this one.
 */
export function refuseStrayFiles(body: Value, checks: FieldChecks): void {
  for (const member of body.fields?.values() ?? body.items ?? []) {
    if (member.isConstant) continue;
    if (member.fields || member.items) refuseStrayFiles(member, checks);
    // Text with values in it refuses a file by itself.
    else if (member.parts?.length === 1) {
      checks.checkEarly(member, (scope) => {
        // This check takes the place of the usual one, so it must evaluate the value for any request.
        const value = member.evaluate(scope);
        if ((scope.read('request') as RequestView).isUpload && filesIn(value).length > 0)
          throw member.refuse(`holds ${A_FILE}, which cannot stand in this body`);
      });
    }
  }
}
