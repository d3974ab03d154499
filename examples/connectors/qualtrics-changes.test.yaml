connections:
  qualtrics: { baseUrl: https://iad1.qualtrics.com/API/v3 }
cases:
  - name: the first call exports everything, and keeps the token
    request: &request { body: { checkpoint: warehouse, surveyId: SV_1 } }
    upstreams:
      - request: { method: POST, url: /surveys/SV_1/export-responses, body: { format: json, allowContinuation: true } }
        response: &started { body: { result: { progressId: ES_1, status: inProgress } } }
      - request: { url: /surveys/SV_1/export-responses/ES_1 }
        response: { body: { result: { status: complete, fileId: F_1, continuationToken: first } } }
      - request: { url: /surveys/SV_1/export-responses/F_1/file }
        response: { body: { responses: [{ responseId: R_1 }] } }
    expect:
      body: [{ responseId: R_1 }]
      state: &kept [{ key: warehouse/SV_1, value: { token: first, lastResponseId: R_1 } }]

  - name: the next call goes on from there
    request: *request
    state: *kept
    upstreams:
      - request: { method: POST, url: /surveys/SV_1/export-responses, body: { format: json, continuationToken: first } }
        response: *started
      - request: { url: /surveys/SV_1/export-responses/ES_1 }
        response: { body: { result: { status: complete, fileId: F_2, continuationToken: second } } }
      - request: { url: /surveys/SV_1/export-responses/F_2/file }
        response: { body: { responses: [{ responseId: R_1 }, { responseId: R_2 }] } }
    expect:
      body: [{ responseId: R_2 }]
      state: [{ key: warehouse/SV_1, value: { token: second, lastResponseId: R_2 } }]
