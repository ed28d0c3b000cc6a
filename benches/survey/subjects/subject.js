setInterval(() => {}, 600_000);
