import { createRoot } from 'react-dom/client';
import { App } from './app.js';
import './styles/base.css';
import './styles/parts.css';
import './styles/pictures.css';

createRoot(document.getElementById('root')!).render(<App />);
