model: any
