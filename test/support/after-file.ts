const duties = [];

/** For support modules: files share them, so an `afterAll` at their top would hold only for the first file. */
export const afterFile = (duty) => void duties.push(duty);

export const finishFile = () => Promise.all(duties.splice(0).map((duty) => duty()));
