# Needs this in bridge.yaml, with your own data center in place of iad1:
#
#   connections:
#     qualtrics:
#       baseUrl: https://iad1.qualtrics.com/API/v3
#       auth: { type: apiKey, header: X-API-TOKEN, value: "${env.QUALTRICS_TOKEN}" }
description: The responses to a Qualtrics survey, and a `resume` value with which a later call gets only newer ones
access: internal
inputSchema:
  type: object
  required: [surveyId]
  properties:
    surveyId: { type: string }
    resume:
      description: From an earlier call, at most a week ago
      type: object
      required: [token, lastResponseId]
      properties:
        token: { type: string }
        lastResponseId: { type: string }
  additionalProperties: false
steps:
  - id: job
    type: http
    target: { connection: qualtrics, url: "/surveys/${context.surveyId}/export-responses", method: POST }
    # It changes no data, so a lost reply leaves nothing uncertain, and a retry at worst starts a spare job.
    readOnly: true
    retry: { attempts: 3, delay: 1s }
    input:
      # Qualtrics takes a token or the flag, never both.
      body: >-
        ${has(context.resume) ? {'format': 'json', 'continuationToken': context.resume.token}
                              : {'format': 'json', 'allowContinuation': true}}
    output: { select: "${response.body.result}" }

  - id: finished
    type: http
    target: { connection: qualtrics, url: "/surveys/${context.surveyId}/export-responses/${job.progressId}" }
    retry: { attempts: 3, delay: 1s }
    # percentComplete can reach 100 before there is a file.
    poll:
      until: ${response.body.result.status == 'complete'}
      failWhen: ${response.body.result.status == 'failed'}
      every: 2s
    output: { select: "${response.body.result}" }

  - id: exported
    type: http
    target: { connection: qualtrics, url: "/surveys/${context.surveyId}/export-responses/${finished.fileId}/file" }
    retry: { attempts: 3, delay: 1s }
    # The reply is a ZIP archive that holds one JSON file.
    output: { format: json, select: "${response.body.responses}" }

  - id: lastSeen
    type: transform
    value: ${context.resume.lastResponseId ?? ""}
response:
  body:
    # A continued export repeats the last response of the one before.
    responses: ${exported.filter(r, r.responseId != lastSeen)}
    resume:
      token: ${finished.continuationToken}
      lastResponseId: "${size(exported) > 0 ? exported[size(exported) - 1].responseId : lastSeen}"
