import { render } from "preact";
import { keepFocus } from "../../../ui/focus.ts";
import { App } from "./app.tsx";
import "@fontsource-variable/inter/wght.css";
import "../../../ui/styles/base.css";
import "../../../ui/styles/frame.css";
import "./styles/layout.css";
import "../../../ui/styles/sidebar.css";
import "./styles/message.css";
import "../../../ui/styles/card.css";
import "../../../ui/styles/markdown.css";
import "./styles/composer.css";
import "./styles/call.css";
import "../../../ui/styles/sideways.css";

keepFocus();
render(<App />, document.body);
