# Paste this into https://api.slack.com/apps > Create New App > From a manifest. See docs/slack.md.
display_information:
  name: Threadhand
  description: A chat-ops agent that asks before it acts.
features:
  bot_user:
    display_name: Threadhand
    always_online: true
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  shortcuts:
    - name: Ask Threadhand
      type: message
      callback_id: threadhand_ask
      description: Explain this message, or look into it
  slash_commands:
    - command: /cost
      description: Show what this channel has spent
      should_escape: false
    - command: /pending
      description: List the cards that wait for somebody
      should_escape: false
    - command: /freeze
      description: Refuse changes in every channel
      usage_hint: "[duration] [reason]"
      should_escape: false
    - command: /unfreeze
      description: End the freeze
      should_escape: false
    - command: /threadhand
      description: Run a Threadhand command
      usage_hint: help
      should_escape: false
oauth_config:
  scopes:
    bot:
      - app_mentions:read
      - channels:history
      - channels:read
      - chat:write
      - commands
      - files:read
      - files:write
      - groups:history
      - groups:read
      - im:history
      - mpim:history
      - reactions:read
      - reactions:write
      - usergroups:read
      - users:read
settings:
  socket_mode_enabled: true
  token_rotation_enabled: false
  interactivity:
    is_enabled: true
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
      - reaction_added
      - reaction_removed
