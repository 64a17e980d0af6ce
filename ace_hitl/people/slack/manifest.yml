# The Slack app for ace-hitl. At https://api.slack.com/apps, choose Create New App, From a manifest.
# Each bridge needs an app of its own. In one Slack workspace, give each app its own command too.
display_information:
  name: ace-hitl
  description: Answer and steer your coding agents
features:
  bot_user:
    display_name: ace-hitl
    always_online: true
  slash_commands:
    - command: /hitl
      description: Start, list and steer agents
      usage_hint: help | sessions | session-start PROMPT | steer TEXT | task TEXT
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:write
      - groups:history
      - groups:read
settings:
  event_subscriptions:
    bot_events:
      - app_mention
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
  token_rotation_enabled: false
