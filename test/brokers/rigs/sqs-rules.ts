const isAllowedCharacter = (code) =>
  [0x9, 0xa, 0xd].includes(code) ||
  (code >= 0x20 && code <= 0xd7ff) ||
  (code >= 0xe000 && code <= 0xfffd) ||
  code >= 0x10000;
const isText = (text) => Boolean(text) && [...text].every((each) => isAllowedCharacter(each.codePointAt(0)));
const isId = (text) => text === undefined || /^[a-z\d!"#$%&'()*+,\-./:;<=>?@[\\\]^_`{|}~]{1,128}$/i.test(text);
const isName = (name) => /^[\w.-]{1,256}$/.test(name) && !/^(?:aws\.|amazon\.|\.)|\.\.|\.$/i.test(name);

/** The rules of SQS's API reference for SendMessage that fauxqs does not check. It checks the body and the size. */
export function breaksSqsRules({ MessageAttributes = {}, MessageGroupId, MessageDeduplicationId }) {
  const attributes = Object.entries(MessageAttributes);
  return (
    attributes.length > 10 ||
    attributes.some(([name, { StringValue, BinaryValue }]) => !isName(name) || !(BinaryValue || isText(StringValue))) ||
    !isId(MessageGroupId) ||
    !isId(MessageDeduplicationId)
  );
}
