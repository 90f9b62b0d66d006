import { render } from "preact";
import { App } from "./app.tsx";
import { keepFocus } from "./focus.ts";
import "@fontsource-variable/inter/wght.css";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/sidebar.css";
import "./styles/message.css";
import "./styles/card.css";
import "./styles/markdown.css";
import "./styles/composer.css";
import "./styles/sideways.css";

keepFocus();
render(<App />, document.body);
