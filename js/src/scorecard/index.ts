import { widget } from "../lib/widget";
import { card } from "./card";
import "./style.css";

export default widget(card);
