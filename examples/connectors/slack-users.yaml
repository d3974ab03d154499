# Needs this in bridge.yaml, with a token that has the users:read scope:
#
#   connections:
#     slack:
#       baseUrl: https://slack.com/api
#       auth: { type: bearer, token: "${env.SLACK_TOKEN}" }
#       rateLimit: 20/m
description: The members of a Slack workspace, without bots and deactivated accounts unless asked
access: internal
inputSchema:
  type: object
  properties:
    includeBots: { type: boolean, default: false }
    includeDeleted: { type: boolean, default: false }
  additionalProperties: false
steps:
  - id: members
    type: http
    target: { connection: slack, url: /users.list }
    # With no limit, Slack tries to send a large workspace at once, and fails.
    input: { query: { limit: 200 } }
    # Errors come with status 200.
    expect: ${response.body.ok}
    retry:
      attempts: 4
      delay: 1s
      on: ${response.status == 429 || response.status >= 500 || response.body.?error.orValue('') == 'internal_error'}
    paginate:
      type: cursor
      param: cursor
      items: ${response.body.members}
      next: ${response.body.response_metadata.next_cursor?}
    catch:
      - when: ${error.code == 'expectation_failed'}
        children:
          - { id: refused, type: status, status: failed, reason: "Slack answered ${error.body.error}" }

  - id: users
    type: transform
    # Slackbot's is_bot is false.
    value: >-
      ${members.filter(m, (context.includeBots || !(m.?is_bot.orValue(false) || m.id == 'USLACKBOT'))
                       && (context.includeDeleted || !m.?deleted.orValue(false)))}
