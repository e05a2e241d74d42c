document.addEventListener('gush:job', ({ detail }) => (document.body.dataset.job = detail.name));
