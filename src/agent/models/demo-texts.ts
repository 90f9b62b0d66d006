export const ABOUT = `I am a **scripted demo**, not a language model, so I know only a few requests. The tools, cards and files are real.`;

export const CONNECT = `To connect a real model, set \`ANTHROPIC_API_KEY\`, \`OPENAI_API_KEY\`, \`GEMINI_API_KEY\` or \`OLLAMA_HOST\` and start Threadhand again, or run \`threadhand init\`.`;

export const GUIDE = `This one is long on purpose. Press **Stop** at any word, or **Esc** in a terminal.

## An on-call guide to checkout

### 1. Take the page

Say in the channel that you have it, so that two people do not make two different changes. Note the time of the alert. Keep everything in one thread: whoever takes over from you will read it from the top.

### 2. Size it up

Find out who is hurt before you find out why. One failing coupon and a checkout that is down call for different speeds.

| What you see | Severity | First move |
| --- | --- | --- |
| Every order fails | High | Roll back, then look |
| One kind of order fails | Medium | Find what those orders share |
| Orders are slow | Medium | Check the payment provider |
| One customer complains | Low | Look up the order |

### 3. Ask what changed

Most incidents begin with a change: a deploy, a flag, a certificate that ran out, a campaign that began. Put the first error next to the last change, and see how far apart they are.

\`\`\`sh
grep deploy logs/checkout.log | tail -1
grep ERROR logs/checkout.log | head -1
\`\`\`

### 4. Stop the harm

Choose the step that is easiest to undo. A rollback is usually safer than a fix written in a hurry, unless the release changed data that the old code cannot read. Have a second person look at anything that touches production, and write down what you expect to happen before you do it.

### 5. Prove the cause

Write a test that fails for the reason you suspect. If you cannot make it fail, you do not have the cause yet. Then make the smallest change that turns it green, and look for the same mistake nearby: a lookup that can find nothing is seldom alone.

### 6. Watch it recover

Do not trust the deploy's own word. Watch the error rate fall, place an order of the kind that failed, and wait long enough for caches and retries to drain. Then tell support what happened, which customers it touched and what they should do now.

### 7. Write it down

- What did customers see, and for how long?
- How did we find out, and could we have known sooner?
- What made the mistake easy to make?
- Which one change would have prevented it, and who will make it?

Leave blame out. People who fear the review hide the details that it needs.

### 8. Hand over

List what is still open, what you changed and how to undo it. Then go and rest.

That is the whole guide. Ask for it again if you would like to try stopping me.`;
