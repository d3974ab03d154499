# Needs qualtrics-responses.yaml and its connection.
description: The responses to a Qualtrics survey that have come since the last call with the same checkpoint
access: internal
inputSchema:
  type: object
  required: [checkpoint, surveyId]
  properties:
    checkpoint: { type: string, minLength: 1, maxLength: 100, description: Names the reader; each has its own token }
    surveyId: { type: string }
  additionalProperties: false
oneAtATime: &key ${context.checkpoint}/${context.surveyId}
steps:
  - { id: last, type: state, action: get, key: *key }

  - id: exported
    type: call
    workflow: qualtrics-responses
    input: "${last == null ? {'surveyId': context.surveyId} : {'surveyId': context.surveyId, 'resume': last}}"

  - id: advance
    type: state
    action: put
    key: *key
    value: ${exported.resume}
    # If the caller then fails, its next call gets these responses again.
    compensate: { id: retreat, type: state, action: put, key: *key, value: "${last}" }
response:
  body: ${exported.responses}
