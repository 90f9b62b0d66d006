import { render } from "preact";
import { keepFocus } from "../../ui/focus.ts";
import { App } from "./app.tsx";
import "@fontsource-variable/inter/wght.css";
import "../../ui/styles/base.css";
import "../../ui/styles/frame.css";
import "../../ui/styles/sidebar.css";
import "../../ui/styles/card.css";
import "../../ui/styles/markdown.css";
import "../../ui/styles/sideways.css";
import "./styles/page.css";
import "./styles/waiting.css";
import "./styles/runs.css";
import "./styles/spend.css";
import "./styles/audit.css";

keepFocus();
render(<App />, document.body);
